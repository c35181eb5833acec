package frames

import (
	"path"
	"strings"
	"unicode"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
)

var (
	// cppOperator matches the operators whose marks would be read as brackets or blanks.
	cppOperator = lazyregexp.New(`\boperator(?:\(\)|\[\]|<=>|<<=?|>>=?|[<>]=?|->\*?| (?:new|delete)(?:\[\])?| [\w:]+)`)
	// cppLambda matches clang's and the demangler's names for a lambda's class.
	cppLambda    = lazyregexp.New(`\$_\d+|'lambda\d*'|\{lambda\(|<lambda\(`)
	cppDecltype  = lazyregexp.New(`^decltype ?\(.*?\) `)
	withoutMarks = strings.NewReplacer("\x01", "", templateMark, "", " ", "")
)

const (
	anonymousNamespace = "(anonymous namespace)::"
	// operatorMark stands in for an operator while the brackets around it are removed.
	operatorMark = "\x00"
	// templateMark stands in for a list of template arguments.
	templateMark = "\x02"
)

func parseCppName(function string) nativeName {
	var name nativeName
	function = cppDecltype.ReplaceAllString(strings.ReplaceAll(function, "{anonymous}::", anonymousNamespace), "")
	operators := cppOperator.FindAllString(function, -1)
	function = cppOperator.ReplaceAllString(strings.ReplaceAll(function, anonymousNamespace, "\x01"), operatorMark)
	function = withoutBracketed(withoutBracketed(strings.ReplaceAll(function, "<", templateMark+"<"), '<', '>'), '[', ']')

	if at := lambdaScope(function); at >= 0 {
		name.closure, function = true, strings.TrimSuffix(function[:at], "::")
	}
	function, rest, _ := strings.Cut(function, "(")
	function = function[strings.LastIndexByte(strings.TrimRight(function, " "), ' ')+1:]
	// A template has the linkage of its arguments, so one made for a lambda or a local type is local.
	name.local = strings.ContainsAny(function, "\x01"+templateMark)
	templatedScope := strings.Contains(function, templateMark+"::")
	function = withoutMarks.Replace(function)
	// gcc names its specialised copies "f.isra.0" and "f.cold".
	function, _, _ = strings.Cut(function, ".")
	if len(operators) > 0 {
		if function == operatorMark && (operators[0] == "operator()" && rest == "") {
			return nativeName{closure: true}
		}
		function = strings.Replace(function, operatorMark, operators[0], 1)
	}
	name.parts = strings.Split(function, "::")
	if last := len(name.parts) - 1; last > 0 {
		scope, own := name.parts[last-1], name.parts[last]
		_, qualifiers, _ := strings.Cut(rest, ")")
		name.member = templatedScope || strings.HasPrefix(qualifiers, " const") || strings.TrimPrefix(own, "~") == scope ||
			scope != "" && unicode.IsUpper(rune(scope[0]))
	}
	return name
}

// lambdaScope returns where a lambda's class is named as a scope of the function, or -1. One among
// the parameters is only passed to it.
func lambdaScope(function string) int {
	for _, at := range cppLambda.FindAllStringIndex(function, -1) {
		if lead := function[:at[0]]; strings.Count(lead, "(") == strings.Count(lead, ")") {
			return at[0]
		}
	}
	return -1
}

// mayLoseScope reports whether gcc might print the function's bare name, as it does for one with
// internal linkage. Its file then has to stand in for its scope under every compiler.
func (n nativeName) mayLoseScope(file string) bool {
	if len(n.parts) == 0 {
		return false
	}
	inSource := file != "" && !strings.HasPrefix(path.Ext(file), ".h") && path.Ext(file) != ""
	return len(n.parts) == 1 && !n.member || n.local && file != "" || inSource && !n.member
}

// enclosingFunction names the function around a lambda that gcc prints as a bare "operator()".
// The lambda's type shows it, in the template arguments of the frames that call it. With no such
// frame, the lambda was called where it was written.
func enclosingFunction(stack []parsers.Frame) nativeName {
	name := nativeName{}
	for _, frame := range stack[1:] {
		if end := strings.Index(frame.Function, "::<lambda("); end >= 0 {
			name = parseCppName(frame.Function[typeStart(frame.Function[:end]):end])
			break
		}
		if frame.File == stack[0].File && frame.Function != "operator()" {
			name = parseCppName(frame.Function)
			break
		}
	}
	name.closure = true
	return name
}

// typeStart finds the start of the template argument that text ends with.
func typeStart(text string) int {
	depth := 0
	for i := len(text) - 1; i >= 0; i-- {
		switch text[i] {
		case '>', ')':
			depth++
		case '<', '(':
			if depth--; depth < 0 {
				return i + 1
			}
		case ',':
			if depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}
