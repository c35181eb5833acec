package gobuild

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// addMarks has the plan's functions say which of their statements ran. The files may have been
// through cgo or the cover tool, so statements are known by their line and kind, not their column.
func (p Plan) addMarks(c *compilation) error {
	if !c.asked(marksFlag) {
		return nil
	}
	planned := map[string]int{}
	for i, file := range p.Files {
		planned[filepath.Join(p.Root, file.Path)] = i
		// A module of the repository may be built from its copy in vendor.
		planned[path.Join(file.Package, path.Base(file.Path))] = i
	}
	var events []string
	for _, file := range slices.Clone(c.files) {
		s, err := readSource(file)
		if err != nil {
			return err
		}
		index, found := planned[s.origin()]
		if !found {
			index, found = planned[path.Join(c.value("-p"), filepath.Base(s.origin()))]
		}
		if !found {
			continue
		}
		for _, m := range s.marks(p.Files[index].Lines) {
			statement, err := c.freeStatement(fmt.Sprintf("_racedeskMark(%d)", len(events)))
			if err != nil {
				return err
			}
			if m.elseIf != nil {
				statement = "{" + statement
				s.insert(m.elseIf.End(), "}")
			}
			s.insert(m.at, statement+";")
			events = append(events, strconv.Quote(fmt.Sprintf("%d %s", index, strings.Join(m.keys, " "))))
		}
		if err := c.replace(file, s.edited()); err != nil {
			return err
		}
	}
	prints := p.Program && c.value("-p") == "main"
	if len(events) == 0 && !prints {
		return nil
	}
	more := fmt.Sprintf("\nconst _racedeskRan, _racedeskPrints = %q, %t\n\nvar _racedeskEvents = [...]string{%s}\n",
		strings.TrimSpace(RanPrefix), prints, strings.Join(events, ", "))
	if err := c.addSink(); err != nil {
		return err
	}
	return c.addHook("marks", more)
}

// origin is the user's file that this one was made from.
func (s *source) origin() string {
	file, _ := filepath.Abs(s.positions.Position(s.tree.Package).Filename)
	dir, _ := filepath.EvalSymlinks(filepath.Dir(file))
	return filepath.Join(dir, filepath.Base(file))
}

// maxKeys keeps the line of a mark within the hook's buffer.
const maxKeys = 50

// mark is a place that records when it is first reached, for all that then runs with it.
type mark struct {
	at   token.Pos
	keys []string
	// elseIf needs braces around it to take a mark.
	elseIf *ast.IfStmt
}

// point is a statement or a body that a mark can speak for.
type point struct {
	key  string
	node ast.Node
}

// points lists the points of a file, each before those inside it.
func (s *source) points() []point {
	var points []point
	counts := map[string]int{}
	ast.Inspect(s.tree, func(node ast.Node) bool {
		if node == nil || generated(node) {
			return false
		}
		switch node.(type) {
		case *ast.BlockStmt, *ast.LabeledStmt, *ast.EmptyStmt:
			// The cover tool adds and moves these.
			return true
		case ast.Stmt, *ast.FuncDecl, *ast.FuncLit:
		default:
			return true
		}
		key := fmt.Sprintf("%d:%s", s.positions.Position(node.Pos()).Line, strings.TrimPrefix(fmt.Sprintf("%T", node), "*ast."))
		counts[key]++
		key += ":" + strconv.Itoa(counts[key])
		points = append(points, point{key, node})
		for i, body := range bodies(node) {
			points = append(points, point{key + "/" + strconv.Itoa(i), body})
		}
		return true
	})
	return points
}

// bodies are the blocks that may or may not run when their node does.
func bodies(node ast.Node) []*ast.BlockStmt {
	var blocks []*ast.BlockStmt
	switch node := node.(type) {
	case *ast.FuncDecl:
		blocks = append(blocks, node.Body)
	case *ast.FuncLit:
		blocks = append(blocks, node.Body)
	case *ast.ForStmt:
		blocks = append(blocks, node.Body)
	case *ast.RangeStmt:
		blocks = append(blocks, node.Body)
	case *ast.IfStmt:
		otherwise, _ := node.Else.(*ast.BlockStmt)
		blocks = append(blocks, node.Body, otherwise)
	}
	return slices.DeleteFunc(blocks, func(block *ast.BlockStmt) bool { return block == nil })
}

// generated is true for a counter or a mark, and for the closure in which cgo makes a call.
func generated(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.AssignStmt:
		index, isIndex := node.Lhs[0].(*ast.IndexExpr)
		call, isCall := node.Rhs[0].(*ast.CallExpr)
		return isIndex && hasName(index.X, counterPrefix) || isCall && hasName(call.Fun, "_racedesk")
	case *ast.FuncLit:
		for _, statement := range node.Body.List {
			if assignment, ok := statement.(*ast.AssignStmt); ok && hasName(assignment.Lhs[0], "_cgo") {
				return true
			}
		}
	}
	return false
}

func hasName(expression ast.Expr, prefix string) bool {
	name, ok := expression.(*ast.Ident)
	return ok && strings.HasPrefix(name.Name, prefix)
}

// marks places the marks of the declarations that overlap the given lines.
func (s *source) marks(lines [][2]int) []*mark {
	m := marker{keys: map[ast.Node]string{}}
	for _, each := range s.points() {
		m.keys[each.node] = each.key
	}
	// A line directive in the code, as a generator writes, leaves no way to tell the lines.
	renumbered := bytes.Contains(s.text[s.positions.PositionFor(s.tree.Package, false).Offset:], []byte("\n//line "))
	for _, declaration := range s.tree.Decls {
		first, last := s.positions.Position(declaration.Pos()).Line, s.positions.Position(declaration.End()).Line
		if renumbered || slices.ContainsFunc(lines, func(span [2]int) bool { return span[0] <= last && first <= span[1] }) {
			ast.Inspect(declaration, m.visit)
		}
	}
	return m.marks
}

type marker struct {
	keys  map[ast.Node]string
	marks []*mark
}

func (m *marker) visit(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.BlockStmt:
		m.list(m.start(node.Lbrace+1, node), node.List)
	case *ast.CaseClause:
		m.list(m.start(node.Colon+1, node), node.Body)
	case *ast.CommClause:
		m.list(m.start(node.Colon+1, node), node.Body)
	case *ast.IfStmt:
		if next, ok := node.Else.(*ast.IfStmt); ok {
			m.start(next.Pos(), next).elseIf = next
		}
	}
	return node != nil && !generated(node)
}

// start begins a mark for a node, or gives nil for one that is no point.
func (m *marker) start(at token.Pos, node ast.Node) *mark {
	if m.keys[node] == "" {
		return nil
	}
	m.marks = append(m.marks, &mark{at: at, keys: []string{m.keys[node]}})
	return m.marks[len(m.marks)-1]
}

// list lets statements share a mark for as long as one cannot run without the next.
func (m *marker) list(current *mark, statements []ast.Stmt) {
	for _, statement := range statements {
		at := statement.Pos()
		for labelled, ok := statement.(*ast.LabeledStmt); ok; labelled, ok = statement.(*ast.LabeledStmt) {
			if current, statement = nil, labelled.Stmt; !keepsLabel(statement) {
				at = statement.Pos()
			}
		}
		switch statement.(type) {
		case *ast.CaseClause, *ast.CommClause:
			return
		}
		if generated(statement) {
			continue
		}
		if key := m.keys[statement]; key != "" && current != nil && len(current.keys) < maxKeys {
			current.keys = append(current.keys, key)
		} else {
			current = m.start(at, statement)
		}
		if !alwaysCompletes(statement) {
			current = nil
		}
	}
}

// keepsLabel is true for a statement whose label a break or continue may name.
func keepsLabel(statement ast.Stmt) bool {
	switch statement.(type) {
	case *ast.ForStmt, *ast.RangeStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
		return true
	}
	return false
}

func alwaysCompletes(statement ast.Stmt) bool {
	switch statement.(type) {
	case *ast.AssignStmt, *ast.IncDecStmt, *ast.DeclStmt:
	default:
		return false
	}
	for node := range ast.Preorder(statement) {
		unary, isUnary := node.(*ast.UnaryExpr)
		if _, isCall := node.(*ast.CallExpr); isCall || isUnary && unary.Op == token.ARROW {
			return false
		}
	}
	return true
}
