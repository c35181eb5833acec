package declarations

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/internal/text/redact"
)

// goClosures names the function literals outside any function by what holds them: variables, keys,
// and the texts of calls such as Describe and It. One that adds no name belongs to the one around it.
func goClosures(text string) (all []declaration) {
	positions := token.NewFileSet()
	file, _ := parser.ParseFile(positions, "", text, parser.SkipObjectResolution)
	count := map[string]int{}
	ast.PreorderStack(file, nil, func(node ast.Node, around []ast.Node) bool {
		if _, named := node.(*ast.FuncDecl); named {
			return false
		}
		if _, literal := node.(*ast.FuncLit); !literal {
			return true
		}
		// A record holds the name redacted, and must give the same fingerprint.
		if name := redact.Stored(closureName(append(slices.Clip(around), node))); name != "" {
			if count[name]++; count[name] > 1 {
				name += " #" + strconv.Itoa(count[name])
			}
			all = append(all, declaration{name: name, first: positions.Position(node.Pos()).Line, last: positions.Position(node.End()).Line})
		}
		return true
	})
	return all
}

// closureName takes the nodes from the file down to a literal.
func closureName(path []ast.Node) string {
	var labels []string
	own := false
	for i, node := range path[:len(path)-1] {
		if _, literal := node.(*ast.FuncLit); literal {
			own = false
		} else if label := labelOf(node, path[i+1]); label != "" && label != "_" {
			labels, own = append(labels, label), true
		}
	}
	if !own {
		return ""
	}
	return strings.Join(labels, " / ")
}

var (
	ginkgoText  = lazyregexp.New(`(?:^|\.)[FPX]?(?:Describe\w*|Context|When|It|Specify|Entry)$`)
	ginkgoSetup = lazyregexp.New(`(?:Before|After)(?:Each|All|Suite)$`)
)

// labelOf says what a node calls its child.
func labelOf(node, child ast.Node) string {
	nameOf := func(values []ast.Expr, name func(int) ast.Expr, names int) string {
		if at := slices.IndexFunc(values, func(value ast.Expr) bool { return value == child }); at >= 0 && at < names {
			return types.ExprString(name(at))
		}
		return ""
	}
	switch node := node.(type) {
	case *ast.ValueSpec:
		return nameOf(node.Values, func(i int) ast.Expr { return node.Names[i] }, len(node.Names))
	case *ast.AssignStmt:
		if _, literal := child.(*ast.FuncLit); literal {
			return nameOf(node.Rhs, func(i int) ast.Expr { return node.Lhs[i] }, len(node.Lhs))
		}
	case *ast.KeyValueExpr:
		return textOf(node.Key)
	case *ast.CompositeLit:
		// A row of a table goes by its first string.
		if len(node.Elts) > 0 {
			first := node.Elts[0]
			if pair, keyed := first.(*ast.KeyValueExpr); keyed {
				first = pair.Value
			}
			if isString(first) {
				return textOf(first)
			}
		}
	case *ast.CallExpr:
		callee := types.ExprString(node.Fun)
		if len(node.Args) > 1 && node.Args[0] != child && node.Fun != child && (isString(node.Args[0]) || ginkgoText.MatchString(callee)) {
			return textOf(node.Args[0])
		}
		return ginkgoSetup.FindString(callee)
	}
	return ""
}

func isString(expression ast.Expr) bool {
	literal, ok := expression.(*ast.BasicLit)
	return ok && literal.Kind == token.STRING
}

func textOf(expression ast.Expr) string {
	text := types.ExprString(expression)
	if plain, err := strconv.Unquote(text); err == nil {
		return plain
	}
	return text
}
