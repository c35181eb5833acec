package redact

import (
	"bytes"
	"encoding/base64"
	"errors"
	"net/url"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// pattern is a project's regular expression.
type pattern struct {
	expression *regexp.Regexp
	// literal is text that every match holds, so that most lines never meet the expression.
	literal []byte
}

func compilePattern(source string) (pattern, error) {
	expression, err := regexp.Compile(source)
	if err != nil {
		return pattern{}, err
	}
	if expression.MatchString("") {
		return pattern{}, errors.New("it matches the empty text: make it match at least one character")
	}
	if listedCharacters(source) > maxListed {
		// The literal is not worth parsing this again.
		return pattern{expression: expression}, nil
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return pattern{}, err
	}
	return pattern{expression, []byte(requiredLiteral(tree))}, nil
}

func requiredLiteral(tree *syntax.Regexp) (longest string) {
	switch {
	case tree.Op == syntax.OpLiteral && tree.Flags&syntax.FoldCase == 0:
		return string(tree.Rune)
	case tree.Op == syntax.OpConcat, tree.Op == syntax.OpCapture, tree.Op == syntax.OpPlus,
		tree.Op == syntax.OpRepeat && tree.Min > 0:
		for _, part := range tree.Sub {
			if literal := requiredLiteral(part); len(literal) > len(longest) {
				longest = literal
			}
		}
	}
	return longest
}

func (p pattern) find(spans []span, text []byte) []span {
	if !bytes.Contains(text, p.literal) {
		return spans
	}
	for _, match := range p.expression.FindAllIndex(text, -1) {
		if match[0] < match[1] && !isProtected(text, match[0], match[1]) {
			spans = append(spans, span{match[0], match[1], ProjectMatch})
		}
	}
	return spans
}

// reportSigns are the words by which a report or a failure is found. No pattern or variable may
// erase them, or a change to the patterns could turn a racy run green.
var reportSigns = []string{
	"WARNING: DATA RACE", "WARNING: ThreadSanitizer:", "race detected during execution of test",
	"race detected outside of test execution", "fatal error: concurrent map", "all goroutines are asleep",
	"Causality violation: Concurrent", "deadlock; threads", "Arc leaked.", "Allocation leaked.", "Messages leaked.",
	"panicked at", "--- FAIL:", " by goroutine ", " by main goroutine", " by thread T", " by main thread", " created at:",
}

// isProtected reports whether text[start:end] touches a report's wording or an address in it,
// or lies inside a placeholder.
func isProtected(text []byte, start, end int) bool {
	if word := skipBack(text, start, &alphanumericBytes); hasPrefix(text[word:], "0x") &&
		(hasSuffix(text[:word], " at ") || hasSuffix(text[:word], "+")) {
		return true
	}
	if size := len(placeholder); end-start <= size &&
		bytes.Contains(text[max(0, end-size):min(len(text), start+size)], []byte(placeholder)) {
		return true
	}
	return slices.ContainsFunc(reportSigns, func(sign string) bool {
		return bytes.Contains(text[max(0, start-len(sign)+1):min(len(text), end+len(sign)-1)], []byte(sign))
	})
}

// secret is one spelling of a known value.
type secret struct {
	value []byte
	// isWord is true for a value such as "postgres", which names packages and files too.
	isWord bool
}

const (
	// shortestSecret keeps values such as "1" and "true" from being blanked all over a log.
	shortestSecret = 6
	longestWord    = 15
)

// spellings lists each value as a log may show it: line by line, in a URL, and in base64.
func spellings(values []string) []secret {
	var forms []string
	for _, value := range values {
		if value = strings.TrimSpace(value); len(value) < shortestSecret {
			continue
		}
		forms = append(forms, url.QueryEscape(value), base64.RawStdEncoding.EncodeToString([]byte(value)))
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= shortestSecret && !strings.HasPrefix(line, "-----") {
				forms = append(forms, line)
			}
		}
	}
	slices.Sort(forms)
	var secrets []secret
	for _, form := range slices.Compact(forms) {
		isWord := len(form) <= longestWord && all([]byte(form), &nameBytes)
		secrets = append(secrets, secret{[]byte(form), isWord})
	}
	return secrets
}

func (s secret) find(spans []span, text []byte) []span {
	for end := 0; ; {
		i := bytes.Index(text[end:], s.value)
		if i < 0 {
			return spans
		}
		start := end + i
		end = start + len(s.value)
		if (!s.isWord || !inIdentifier(text, start, end)) && !isProtected(text, start, end) {
			spans = append(spans, span{start, end, KnownSecret})
		}
	}
}

// inIdentifier reports whether text[start:end] is part of a longer name or of a path.
func inIdentifier(text []byte, start, end int) bool {
	before, after := at(text, start-1), at(text, end)
	return !startsWord(text, start) || before == '_' || before == '/' || hasSuffix(text[:start], "::") ||
		alphanumericBytes[after] || after == '_' || after == '/' || hasPrefix(text[end:], "::") ||
		after == '.' && (letterBytes[at(text, end+1)] || at(text, end+1) == '(')
}

var (
	secretWords = strings.Fields("TOKEN SECRET SECRETS PASSWORD PASSWD PASS PASSPHRASE PWD KEY APIKEY " +
		"CREDENTIAL CREDENTIALS CREDS AUTH PAT DSN WEBHOOK COOKIE JWT")
	// plainEndings mark a variable that says where or what a secret is.
	plainEndings = strings.Fields("FILE PATH DIR SOCK NAME USER USERNAME ID TYPE MODE METHOD URL HOST ENABLED")
)

// EnvSecrets picks, from NAME=VALUE pairs, the values whose names say that they are secret.
func EnvSecrets(environ []string) []string {
	var secrets []string
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if isSecretVariable(name) && len(value) >= shortestSecret && !isPlainPath(value) && !isHarmless([]byte(value)) {
			secrets = append(secrets, value)
		}
		if strings.HasSuffix(name, "FLAGS") {
			secrets = append(secrets, EnvSecrets(stringMacros(value))...)
		}
	}
	return secrets
}

var stringMacro = lazyregexp.New(`-D\s*(\w+)=['"\\]*"([^"\\]+)`)

// stringMacros gives, as NAME=VALUE, the strings that a compiler's flags define. Any other value is code, and may name a frame.
func stringMacros(flags string) (pairs []string) {
	for _, match := range stringMacro.FindAllStringSubmatch(flags, -1) {
		pairs = append(pairs, match[1]+"="+match[2])
	}
	return pairs
}

// isPlainPath leaves out random text that happens to start with a slash, as one AWS key in 64 does.
func isPlainPath(value string) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(value, "/"), "/")
	return isPath([]byte(value)) && (value[0] != '/' || first == "Users" || first == strings.ToLower(first))
}

func isSecretVariable(name string) bool {
	name = strings.ToUpper(name)
	if name == "PWD" || name == "OLDPWD" || strings.Contains(name, "PUBLIC") || strings.Contains(name, "CACHE_KEY") {
		return false
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '_' || r == '-' || r == '.' })
	if len(words) == 0 || slices.Contains(plainEndings, words[len(words)-1]) && !slices.Contains(words, "WEBHOOK") {
		return false
	}
	return classifyKey([]byte(name)) != notSecret ||
		slices.ContainsFunc(words, func(word string) bool { return slices.Contains(secretWords, word) })
}
