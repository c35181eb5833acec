package frames

import (
	"path"
	"regexp"
	"strings"
	"unicode"

	"github.com/racedesk/racedesk/parsers"
)

var (
	// cppOperator matches the operators whose marks would be read as brackets or blanks.
	cppOperator = regexp.MustCompile(`\boperator(?:\(\)|\[\]|<=>|<<=?|>>=?|[<>]=?|->\*?| (?:new|delete)(?:\[\])?| [\w:]+)`)
	// cppLambda matches clang's and the demangler's names for a lambda's class.
	cppLambda   = regexp.MustCompile(`\$_\d+|'lambda\d*'|\{lambda\(|<lambda\(`)
	cppDecltype = regexp.MustCompile(`^decltype ?\(.*?\) `)
)

const (
	anonymousNamespace = "(anonymous namespace)::"
	// operatorMark stands in for an operator while the brackets around it are removed.
	operatorMark = "\x00"
)

func parseCppName(function string) nativeName {
	var name nativeName
	function = cppDecltype.ReplaceAllString(strings.ReplaceAll(function, "{anonymous}::", anonymousNamespace), "")
	signature := function
	operators := cppOperator.FindAllString(function, -1)
	function = cppOperator.ReplaceAllString(strings.ReplaceAll(function, anonymousNamespace, "\x01"), operatorMark)
	templatedScope := strings.Contains(function, ">::")
	function = withoutBracketed(withoutBracketed(function, '<', '>'), '[', ']')

	if at := cppLambda.FindStringIndex(function); at != nil {
		name.closure, function = true, strings.TrimSuffix(function[:at[0]], "::")
	} else if cppLambda.MatchString(signature) && !strings.Contains(signature, "'lambda") {
		// A template made for a lambda has the lambda's linkage.
		name.local = true
	}
	function, rest, _ := strings.Cut(function, "(")
	function = function[strings.LastIndexByte(strings.TrimRight(function, " "), ' ')+1:]
	name.local = name.local || strings.Contains(function, "\x01")
	function = strings.NewReplacer("\x01", "", " ", "").Replace(function)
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

// mayLoseScope reports whether gcc might print the function's bare name, as it does for one with
// internal linkage. Its file then has to stand in for its scope under every compiler.
func (n nativeName) mayLoseScope(file string) bool {
	if len(n.parts) == 0 {
		return false
	}
	inSource := file != "" && !strings.HasPrefix(path.Ext(file), ".h") && path.Ext(file) != ""
	return len(n.parts) == 1 && !n.member || n.local || inSource && !n.member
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
