package gobuild

import (
	"fmt"
	"go/ast"
	"go/token"
	goversion "go/version"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// site is a statement before or after which a goroutine can be held.
type site struct {
	key       string
	statement ast.Stmt
	// at is where its hook goes, which is in front of any label that must stay on the statement.
	at    token.Pos
	after bool
	// function is the declaration around it, and body the innermost function's.
	function ast.Decl
	body     *ast.BlockStmt
}

// sites lists the sites of a file in the order of the text.
func (s *source) sites() []site {
	keys := map[ast.Node]string{}
	for _, each := range s.points() {
		keys[each.node] = each.key
	}
	var sites []site
	for _, declaration := range s.tree.Decls {
		ast.PreorderStack(declaration, nil, func(node ast.Node, outer []ast.Node) bool {
			statement, isStatement := node.(ast.Stmt)
			if !isStatement || keys[node] == "" || !worthHolding(statement) {
				return !generated(node)
			}
			found := site{key: keys[node], statement: statement, at: node.Pos(), function: declaration}
			parent := len(outer) - 1
			for ; isLabel(outer[parent]); parent-- {
				if keepsLabel(statement) {
					found.at = outer[parent].Pos()
				}
			}
			if !slices.ContainsFunc(listOf(outer[parent]), func(listed ast.Stmt) bool { return listed == statement || listed == outer[min(parent+1, len(outer)-1)] }) {
				return true
			}
			for _, around := range outer {
				if blocks := bodies(around); isFunction(around) && len(blocks) > 0 {
					found.body = blocks[0]
				}
			}
			// No statement follows a deferred unlock, or the last one of a function.
			_, deferred := statement.(*ast.DeferStmt)
			if !deferred || !syncs(statement) {
				sites = append(sites, found)
			}
			if syncs(statement) && (deferred || isLast(statement, found.body)) {
				found.key, found.after = found.key+"+", true
				sites = append(sites, found)
			}
			return true
		})
	}
	return sites
}

func worthHolding(statement ast.Stmt) bool {
	switch statement := statement.(type) {
	case *ast.BranchStmt, *ast.CaseClause, *ast.CommClause:
		return false
	case *ast.DeclStmt:
		return !alwaysCompletes(statement)
	}
	return true
}

func isLabel(node ast.Node) bool {
	_, is := node.(*ast.LabeledStmt)
	return is
}

func isFunction(node ast.Node) bool {
	_, declared := node.(*ast.FuncDecl)
	_, literal := node.(*ast.FuncLit)
	return declared || literal
}

func listOf(node ast.Node) []ast.Stmt {
	switch node := node.(type) {
	case *ast.BlockStmt:
		return node.List
	case *ast.CaseClause:
		return node.Body
	case *ast.CommClause:
		return node.Body
	}
	return nil
}

func isLast(statement ast.Stmt, body *ast.BlockStmt) bool {
	switch simple := statement.(type) {
	case *ast.ExprStmt:
		// A function with results may end in a panic, and in nothing after it.
		if call, ok := simple.X.(*ast.CallExpr); ok && calleeName(call) == "panic" {
			return false
		}
	case *ast.SendStmt:
	default:
		return false
	}
	return body.List[len(body.List)-1] == statement
}

// channels gives the channel of each case of a select that can be made to prefer one. That evaluates
// the cases again, so they must have no effect of their own.
func (at site) channels() []ast.Expr {
	selection, ok := at.statement.(*ast.SelectStmt)
	if !ok {
		return nil
	}
	// Its label would move into a block, which no goto may enter.
	for node := range ast.Preorder(at.body) {
		if branch, ok := node.(*ast.BranchStmt); ok && branch.Tok == token.GOTO && at.at != selection.Pos() {
			return nil
		}
	}
	var found []ast.Expr
	for _, clause := range selection.Body.List {
		var channel, value ast.Expr
		switch comm := clause.(*ast.CommClause).Comm.(type) {
		case nil:
			continue
		case *ast.SendStmt:
			channel, value = comm.Chan, comm.Value
		case *ast.ExprStmt:
			channel = receivedFrom(comm.X)
		case *ast.AssignStmt:
			channel = receivedFrom(comm.Rhs[0])
		}
		if channel == nil || !repeatable(channel) || value != nil && !repeatable(value) {
			return nil
		}
		found = append(found, channel)
	}
	if len(found) < 2 {
		return nil
	}
	return found
}

func receivedFrom(expression ast.Expr) ast.Expr {
	if receive, ok := ast.Unparen(expression).(*ast.UnaryExpr); ok {
		return receive.X
	}
	return nil
}

func repeatable(expression ast.Expr) bool {
	for node := range ast.Preorder(expression) {
		if unary, ok := node.(*ast.UnaryExpr); ok && unary.Op == token.ARROW {
			return false
		}
		if call, ok := node.(*ast.CallExpr); ok {
			method, _ := call.Fun.(*ast.SelectorExpr)
			timer := method != nil && fmt.Sprint(method.X) == "time" && method.Sel.Name == "After"
			if !timer && (len(call.Args) > 0 || !slices.Contains([]string{"Done", "Context"}, calleeName(call))) {
				return false
			}
		}
	}
	return true
}

// SiteName is how the hooks know a site of the file with the given path.
func SiteName(key, path string) string { return key + " " + path }

var unhookedSign = lazyregexp.New(`racedesk: ([^\s%]+) has no hooks;`)

// Unhooked names a package of the executable that was to get hooks, and did not compile with them.
func Unhooked(executable []byte) string {
	if match := unhookedSign.FindSubmatch(executable); match != nil {
		return string(match[1])
	}
	return ""
}

// addSites gives each statement a hook, at which a plan can hold it.
func (c *compilation) addSites() error {
	if !c.asked(sitesFlag) {
		return nil
	}
	var names []string
	for _, file := range slices.Clone(c.files) {
		s, err := readSource(file)
		if err != nil {
			return err
		}
		origin := s.origin()
		if base := filepath.Base(origin); strings.HasPrefix(base, "_") || strings.HasPrefix(base, ownPrefix) {
			continue
		}
		for _, each := range s.sites() {
			if err := c.hookSite(s, each, len(names)); err != nil {
				return err
			}
			names = append(names, strconv.Quote(SiteName(each.key, origin)))
		}
		if len(s.inserts) > 0 {
			if err := c.replace(file, s.edited()); err != nil {
				return err
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	// The hooks use a type parameter. Go 1.18 changed the meaning of no older program.
	for i, flag := range c.flags {
		if language, ok := strings.CutPrefix(flag, "-lang="); ok && goversion.Compare(language, "go1.18") < 0 {
			c.flags[i] = "-lang=go1.18"
		}
	}
	if err := c.addSink(); err != nil {
		return err
	}
	return c.addHook("sites", fmt.Sprintf("\nvar _racedeskNames = [...]string{%s}\n", strings.Join(names, ", ")))
}

func (c *compilation) hookSite(s *source, at site, index int) error {
	call := fmt.Sprintf("_racedeskAt(%d)", index)
	hook, err := c.freeStatement(call)
	_, deferred := at.statement.(*ast.DeferStmt)
	switch cases := at.channels(); {
	case at.after && deferred:
		s.insert(at.at, "defer "+call+";")
	case at.after:
		s.insert(at.statement.End(), ";"+hook)
	case cases != nil:
		s.insert(at.at, fmt.Sprintf("{_racedeskC := _racedeskChoose(%d); _racedeskL%[1]d: ", index))
		s.insert(at.statement.(*ast.SelectStmt).Body.Lbrace+1,
			fmt.Sprintf("case <-_racedeskC.ready: _racedeskC = _racedeskRetry(_racedeskC); goto _racedeskL%d;", index))
		for i, channel := range cases {
			s.insert(channel.Pos(), fmt.Sprintf("_racedeskCase(_racedeskC, %d, ", i+1))
			s.insert(channel.End(), ")")
		}
		s.insert(at.statement.End(), "}")
	default:
		s.insert(at.at, hook+";")
	}
	return err
}
