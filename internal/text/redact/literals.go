package redact

import (
	"bytes"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// The rule of this file: on a line with a telling name, a string literal is a secret if it is given
// to that name, or if it looks generated. It knows no language's declarations.

// literal is a quoted text. Its quotes, and any backslashes before them, lie between open and close.
type literal struct{ open, start, end, close int }

var (
	// literalPrefixes may stand right before a quote, as in b"…" and L"…". Any other letter makes it an apostrophe.
	literalPrefixes = []string{"", "b", "r", "br", "c", "f", "L", "u", "U", "u8", "R"}
	hashBytes       = setOf("#")
	notQuoteBytes   = allBut("\"'`")
)

// nextLiteral finds the first literal from text[from] on. One that is not closed runs to the end of the line.
func nextLiteral(text []byte, from int) (literal, bool) {
	for i := skip(text, from, &notQuoteBytes); i < len(text); i = skip(text, i+1, &notQuoteBytes) {
		quote := skipBack(text, i, &backslashBytes)
		hashes := skipBack(text, quote, &hashBytes)
		open := skipBack(text, hashes, &alphanumericBytes)
		isLifetime := text[i] == '\'' && (at(text, i-1) == '&' || at(text, i-1) == '<')
		if isLifetime || !slices.Contains(literalPrefixes, string(text[open:hashes])) {
			continue
		}
		open = max(open, from)
		end, closed := closingQuote(text, i+1, text[quote:i+1])
		if closed {
			return literal{open, i + 1, end, end + i + 1 - quote}, true
		}
		return literal{open, i + 1, len(text), len(text)}, true
	}
	return literal{}, false
}

// opensLiteral reports whether code that a quote follows leads into a literal, as []byte( and r# do.
func opensLiteral(code []byte) bool {
	return hasSuffix(code, "(") || slices.Contains(literalPrefixes, string(bytes.TrimRight(code, "#")))
}

// claim is a telling name that waits for its value.
type claim struct {
	class keyClass
	// quoted is true for a name that is a literal itself, as in Setenv("DB_PASSWORD", …).
	quoted bool
	// inProse is true for the bare word "token", which parsers print before all they did not expect.
	inProse bool
	// served is true once the name has had a literal. More may follow, in a list or a concatenation.
	served bool
}

// findLiterals takes the claim that the line before left open, and returns the one that this line does.
func findLiterals(spans []span, text []byte, open claim, depth int) ([]span, claim) {
	if open.class == notSecret && !mayTell(text) && !mayAssignGenerated(text) {
		return spans, claim{}
	}
	from, done := len(spans), 0
	if depth == 0 {
		spans = findSetVariables(spans, text)
	}
	telling, name := open.class != notSecret, open
	var generated []span
	for {
		next, found := nextLiteral(text, done)
		if !found {
			next.open = len(text)
		}
		gap := text[done:next.open]
		if last, end, mentioned := lastName(text, done, next.open); end > 0 {
			name, gap, telling = last, text[end:next.open], true
		} else if telling = telling || mentioned; done == 0 && !all(gap, &spaceBytes) {
			name = claim{}
		}
		if found {
			gap = withoutPlaceholder(gap, name.quoted)
		}
		if !name.reaches(gap) {
			name = claim{}
		}
		if !found {
			if done == 0 && len(gap) == len(text) || !name.goesOn(gap, text) {
				name = claim{}
			}
			break
		}
		value := text[next.start:next.end]
		switch class, scheme := classOfName(value), schemeSize(value); {
		case name.class != notSecret && scheme > 0 && name.takes(value[scheme:], gap):
			spans, name.served = append(spans, span{next.start + scheme, next.end, Literal}), true
		case class != notSecret && (name.class == notSecret || name.served || isVariable(value)):
			name, telling = claim{class: class, quoted: true}, true
		case name.takes(value, gap) && next.close > next.end:
			spans, name.served = append(spans, span{next.start, next.end, Literal}), true
		case looksGenerated(value) && (name.class != notSecret || !hasOwnName(gap)):
			telling = telling || assignsToHint(gap)
			generated, name.served = append(generated, span{next.start, next.end, Literal}), true
		case depth < maxNesting:
			// A message or a shell command may quote a line of code.
			inner := len(spans)
			spans, _ = findLiterals(spans, value, claim{}, depth+1)
			shift(spans[inner:], next.start)
			name.served = true
		}
		if name.quoted && name.served {
			name = claim{}
		}
		done = next.close
	}
	if telling {
		spans = append(spans, generated...)
	}
	if len(spans) > from && isReportLine(text) {
		return spans[:from], claim{}
	}
	return spans, name
}

// schemeSize gives the length of the "Basic " in front of a header's value, or 0.
func schemeSize(value []byte) int {
	end := skip(value, 0, &nameBytes)
	if at(value, end) != ' ' || !slices.Contains(authSchemes, strings.ToLower(string(value[:end]))) ||
		!looksRandom(value[end+1:]) {
		return 0
	}
	return end + 1
}

// hints name much else too, so they tell only where a generated literal is assigned to them.
var hints = strings.Fields("key pass pw auth creds jwt bearer")

// mayAssignGenerated spares most lines the search for hints.
func mayAssignGenerated(text []byte) bool {
	quote := bytes.IndexByte(text, '"')
	return quote >= 0 && len(text)-quote > shortestGenerated && assignsToHint(text[:bytes.LastIndexByte(text, '"')])
}

func assignsToHint(code []byte) bool {
	sign := bytes.LastIndex(code, []byte("= "))
	for start := 0; start < sign; start++ {
		name := code[start:skip(code, start, &letterBytes)]
		if len(name) > 1 && slices.ContainsFunc(hints, func(hint string) bool { return endsInWord(name, hint) }) {
			return true
		}
		start += len(name)
	}
	return false
}

// withoutPlaceholder drops what an earlier release took for the value, as of b"…" or => "…".
func withoutPlaceholder(gap []byte, spaced bool) []byte {
	if spaced {
		gap = bytes.TrimRight(gap, " ")
	}
	return bytes.TrimSuffix(gap, []byte(placeholder))
}

// goesOn reports whether the name's value may be in the next line, given the gap at the end of this one.
func (c claim) goesOn(gap, line []byte) bool {
	if bytes.IndexByte(gap, ',') >= 0 {
		// In a list of names, one to a line, only a flag is followed by its value.
		first := skip(line, 0, &spaceBytes)
		return !c.served && (!quoteBytes[at(line, first)] || at(line, first+1) == '-')
	}
	return c.served || !all(gap, &spaceBytes)
}

// maxGap is room for a type and a conversion: ": &'static str = String::from(".
const maxGap = 64

var (
	joinerBytes = setOf(" \t,+\\")
	arrayLength = lazyregexp.New(`; ?\w+\]`)
)

// reaches reports whether gap is code that leads from the name to a value, and not prose or another statement.
func (c claim) reaches(gap []byte) bool {
	if c.served {
		return all(gap, &joinerBytes)
	}
	if gap = bytes.Trim(gap, " \t"); len(gap) == 0 {
		return true
	}
	if len(gap) > maxGap {
		return false
	}
	// A literal may be borrowed, and the semicolon in [u8; 16] ends no statement.
	if gap = arrayLength.ReplaceAll(bytes.TrimRight(gap, "&* "), nil); len(gap) == 0 || bytes.ContainsAny(gap, ";|") || strings.IndexByte("=:(,{[>\\", gap[len(gap)-1]) < 0 {
		return false
	}
	if comma := bytes.IndexByte(gap, ','); comma >= 0 && !bytes.Contains(gap[comma:], []byte("= ")) && !hasSuffix(gap, " =") && !hasSuffix(gap, ":=") {
		// Among arguments, a literal belongs only to a name in quotes or to a function's.
		return c.quoted && bytes.Count(gap, []byte(",")) == 1 && !hasOwnName(gap) || gap[0] == '(' ||
			hasPrefix(gap, ":=") && bytes.IndexByte(gap, '(') < 0
	}
	return !hasOwnName(gap) && !bytes.Contains(gap, []byte(" {")) || bytes.HasSuffix(gap, []byte("= {"))
}

// hasOwnName reports whether the literal after gap is another field's, as in user="…" or Host: "…".
func hasOwnName(gap []byte) bool {
	gap = bytes.TrimRight(gap, " ")
	if !hasSuffix(gap, "=") && !hasSuffix(gap, ":") {
		return false
	}
	name := gap[skipBack(gap, len(gap)-1, &nameBytes) : len(gap)-1]
	return len(name) > 0 && !bytes.EqualFold(name, []byte("value"))
}

// takes reports whether a literal that is given to the name is a secret, whatever it looks like.
func (c claim) takes(value, gap []byte) bool {
	isWord, isCall := all(value, &valueBytes), bytes.IndexByte(gap, '(') >= 0
	switch {
	case c.class == notSecret || isHarmless(value) || readsAsPath(value) || bytes.Contains(value, []byte(placeholder)):
		return false
	case isCall && (!bytes.ContainsAny(value, alphanumeric) || isVariable(value) && bytes.IndexByte(value, '_') > 0):
		return false
	case c.served || c.class != passwordKey:
		return isWord && len(value) >= shortestSecret && (!c.inProse || bytes.Contains(gap, []byte("=")))
	}
	// What a function is given may be a message about the secret.
	return isWord || !isCall || !mayTell(value) && !bytes.Contains(value, []byte("%"))
}

// readsAsPath is isPath but for base64 that starts with a slash, whose first part is no folder's name.
func readsAsPath(value []byte) bool {
	if !isPath(value) {
		return false
	}
	first, _, _ := bytes.Cut(value[1:], []byte("/"))
	return !all(value, &base64Bytes) || !looksRandom(first)
}

const shortestGenerated = 12

var generatedBytes = setOf(alphanumeric + "+/=_-!@#$%^&*~")

// looksGenerated reports whether value is one long word in which letters and digits take turns.
func looksGenerated(value []byte) bool {
	if len(value) < shortestGenerated || !all(value, &generatedBytes) || readsAsPath(value) || inTestName(value, len(value)) {
		return false
	}
	turns := 0
	for i := 1; i < len(value); i++ {
		if letterBytes[value[i-1]] && digitBytes[value[i]] || digitBytes[value[i-1]] && letterBytes[value[i]] {
			turns++
		}
	}
	return turns >= 3
}

// mayTell reports whether text holds a telling word, at the end of a name or of a part of one.
func mayTell(text []byte) bool {
	for end := 2; end <= len(text); end++ {
		if endingPairs[text[end-2]&31][text[end-1]&31] && endsPart(text, end) &&
			classifyWord(text[skipBack(text, end, &nameBytes):end]) != notSecret {
			return true
		}
	}
	return false
}

// endsPart reports whether a word of a name ends at text[end], or does but for a plural's s.
func endsPart(text []byte, end int) bool {
	if at(text, end)|0x20 == 's' && !letterBytes[at(text, end+1)] {
		return true
	}
	next := at(text, end)
	return !letterBytes[next] || next < 'a' && text[end-1] >= 'a'
}

// lastName finds the last name in text[from:to] that ends in a telling word, and where it ends: 0 if
// there is none. mentioned is true if a name has such a word elsewhere, as tokenForAdmin does.
func lastName(text []byte, from, to int) (last claim, end int, mentioned bool) {
	for start := from; start < to; start++ {
		stop := skip(text[:to], start, &nameBytes)
		name := text[start:stop]
		if mayTell(name) && at(text, start-1) != '/' && at(text, stop) != '/' && !inTestName(text, stop) &&
			!isFileName(text[start:skip(text[:min(to, stop+lookBehind)], stop, &dottedBytes)]) {
			mentioned = true
			// In token.New("…") and secret::open("…") the name is a package's.
			if class := classOfName(name); class != notSecret && at(text, stop) != '.' && !hasPrefix(text[stop:], "::") &&
				!bytes.EqualFold(name[:3], []byte("err")) {
				last, end = claim{class: class, inProse: class != passwordKey && all(name, &lowerBytes)}, stop
			}
		}
		start = stop
	}
	return last, end, mentioned
}

var lowerBytes = setOf(letters[:26])

// forms say how a value is held, and leave it what it is: tokenStr, SECRET_KEY_BASE.
var forms = strings.Fields("value val str string bytes hex base b v")

// classOfName is classifyWord for a name that may be numbered or plural, or end in a form.
func classOfName(name []byte) keyClass {
	if len(name) > lookBehind || !all(name, &dottedBytes) || inTestName(name, len(name)) {
		return notSecret
	}
	name = bytes.TrimRight(name, digits+"_")
	if i := slices.IndexFunc(forms, func(form string) bool { return endsInWord(name, form) }); i >= 0 {
		name = bytes.TrimRight(name[:len(name)-len(forms[i])], "_-.")
	}
	class := classifyWord(name)
	if class == notSecret && at(name, len(name)-1)|0x20 == 's' && classifyWord(name[:len(name)-1]) == passwordKey {
		return tokenKey
	}
	return class
}

// isVariable reports whether a literal reads as the name of an environment variable.
func isVariable(value []byte) bool { return all(value, &variableBytes) }

// symbolSigns mark the lines of a report that name code. A Go type's tags and a C++ lambda's name have quotes.
var symbolSigns = []string{"go.shape.", "+0x", "'lambda", "Location is ", "SUMMARY: ", " (tid=", "<testcase ", "<testsuite "}

func isReportLine(text []byte) bool {
	holds := func(sign string) bool { return bytes.Contains(text, []byte(sign)) }
	return slices.ContainsFunc(symbolSigns, holds) || slices.ContainsFunc(reportSigns, holds)
}
