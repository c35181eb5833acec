package redact

import (
	"bytes"
	"slices"
	"strings"
)

// keyClass says what a name tells of the value that is given to it.
type keyClass int

const (
	notSecret keyClass = iota
	// tokenKey is a word that compilers and parsers print too, so the value has to look the part.
	tokenKey
	passwordKey
	// headerKey is an HTTP header whose value may hold spaces.
	headerKey
)

// secretEndings are the ends of secret names, in lower case and without separators.
var secretEndings = []struct {
	text  string
	class keyClass
}{
	{"password", passwordKey}, {"passwd", passwordKey}, {"passphrase", passwordKey}, {"dbpass", passwordKey},
	{"secret", passwordKey}, {"apikey", passwordKey}, {"accesskey", passwordKey}, {"secretkey", passwordKey},
	{"privatekey", passwordKey}, {"accountkey", passwordKey}, {"signingkey", passwordKey},
	{"encryptionkey", passwordKey}, {"authkey", passwordKey},
	{"token", tokenKey}, {"credential", tokenKey}, {"credentials", tokenKey}, {"pwd", tokenKey},
	{"amzsignature", tokenKey}, {"googsignature", tokenKey},
	{"authorization", headerKey}, {"cookie", headerKey},
}

// endingPairs marks the last two letters of each ending, by their low five bits. Few other names get past it.
var endingPairs = func() (pairs [32][32]bool) {
	for _, ending := range secretEndings {
		pairs[ending.text[len(ending.text)-2]&31][ending.text[len(ending.text)-1]&31] = true
	}
	pairs['t'&31]['h'&31] = true // For classifyWord.
	return pairs
}()

// mayEndKey reports whether a secret name can end at end. It may say yes in error, but never no.
func mayEndKey(text []byte, end int) bool {
	last, before := at(text, end-1), at(text, end-2)
	return letterBytes[last] && (!alphanumericBytes[before] || endingPairs[before&31][last&31])
}

// classifyWord is classifyKey with the short words that tell only in a name of several: smtpPass, BasicAuth.
func classifyWord(name []byte) keyClass {
	if endsInPass(name) || len(name) > len("auth") && endsInWord(name, "auth") {
		return max(classifyKey(name), tokenKey)
	}
	return classifyKey(name)
}

func endsInPass(name []byte) bool { return len(name) > len("pass") && endsInWord(name, "pass") }

// endsInWord reports whether word is the last of a name's words, in any style of joining them.
func endsInWord(name []byte, word string) bool {
	start := len(name) - len(word)
	return start >= 0 && bytes.EqualFold(name[start:], []byte(word)) &&
		(!letterBytes[at(name, start-1)] || name[start] < 'a' && name[start-1] >= 'a')
}

func classifyKey(name []byte) keyClass {
	if len(name) < len("pwd") || !mayEndKey(name, len(name)) {
		return notSecret
	}
	var buffer [16]byte
	start := len(buffer)
	for i := len(name) - 1; i >= 0 && start > 0; i-- {
		if alphanumericBytes[name[i]] {
			start--
			buffer[start] = name[i] | 0x20
		}
	}
	for _, ending := range secretEndings {
		if ending.text[len(ending.text)-1] == buffer[len(buffer)-1] && hasSuffix(buffer[start:], ending.text) {
			return ending.class
		}
	}
	return notSecret
}

func keyStart(text []byte, end int) int { return afterColour(text, skipBack(text, end, &nameBytes)) }

var keyCloserBytes = setOf(` "'\`)

// longValue is as much of an unquoted value as it takes to rule it out. One that is spared is searched
// for names in turn, so reading all of it each time would be quadratic.
const longValue = 1024

// assignedValue matches NAME=VALUE and NAME: VALUE around the sign at text[i].
func assignedValue(text []byte, i int) span {
	end := skipBack(text, i, &keyCloserBytes)
	if !mayEndKey(text, end) && !hasSuffix(text[:end], "sig") {
		return span{}
	}
	start := min(keyStart(text, end), end)
	name, before := text[start:end], at(text, start-1)
	class := classifyKey(name)
	inQuery := before == '?' || before == '&'
	if inQuery && (string(name) == "sig" || string(name) == "key") {
		class = tokenKey
	}
	onlyHinted := class == notSecret && text[i] == '=' && end == i && endsInPass(text[skipBack(text, end, &dottedBytes):end])
	if onlyHinted {
		class = tokenKey
	}
	if class == notSecret || text[i+1] == ':' || text[i+1] == '=' || isCode(text, start, i) {
		return span{}
	}
	if text[i+1] == '>' && spaceBytes[at(text, i+2)] {
		return bareValue(text, i+2, class)
	}
	value := skip(text, i+1, &spaceBytes)
	if text[i] == '=' && end == i && value > i+1 {
		return span{}
	}
	if short := text[:min(len(text), value+longValue)]; len(short) < len(text) && all(short[value:], &valueBytes) &&
		assignedValue(short, i) == (span{}) {
		return span{}
	}
	if class == headerKey {
		return headerValue(text, name, value)
	}
	found, quoted := valueAt(text, value, inQuery)
	secret := text[found.start:found.end]
	isNextWord := text[i] == ':' && !quoted && before == ' ' && letterBytes[at(text, start-2)] && all(secret, &letterBytes) && !looksRandom(secret)
	switch {
	case isHarmless(secret), class == tokenKey && isPath(secret):
		return span{}
	case class == tokenKey && !looksRandom(secret) && (text[i] == ':' || len(secret) < 6):
		return span{}
	case !quoted && at(text, end) == '"' && digitBytes[secret[0]]:
		// A JSON number has to stay a number.
		return span{}
	case !quoted && text[i] == ':' && (secret[0] == '&' && len(secret) <= len("&mut") || hasPrefix(text[found.end:], ` = "`)):
		// This is the type in a declaration.
		return span{}
	case !quoted && quoteBytes[at(text, skip(text, found.end, &backslashBytes))] && opensLiteral(secret):
		return span{}
	case isNextWord && (value > i+1 || !bytes.Contains(text[max(0, start-lookBehind):start], []byte("{"))):
		return span{}
	case onlyHinted, isNextWord:
		// With no blank, the word is a field as %+v prints it.
		found.kind = Literal
	case class == tokenKey:
		found.kind = Token
	}
	return found
}

// bareValue matches a word without quotes after the blanks at text[i]. It spares code, since an arrow
// also leads to the body of a function or of a match arm.
func bareValue(text []byte, i int, class keyClass) span {
	start := skip(text, i, &spaceBytes)
	if bytes.ContainsAny(text[start:skip(text[:min(len(text), start+longValue)], start, &wordBytes)], "({[\"'`") {
		return span{}
	}
	found := flagArgument(text, start, Literal)
	value := text[found.start:found.end]
	if start == i || isPath(value) || bytes.Contains(value, []byte("::")) || class != passwordKey && !looksRandom(value) {
		return span{}
	}
	return unlessWord(text, found)
}

// variableSetters part a variable's name from its value with a blank.
var variableSetters = strings.Fields("ENV setenv SetEnv setx")

// findSetVariables matches NAME VALUE after a word that sets a variable. Anywhere else that is a sentence.
func findSetVariables(spans []span, text []byte) []span {
	for start := 0; start < len(text); start++ {
		end := skip(text, start, &nameBytes)
		if slices.Contains(variableSetters, string(text[start:end])) {
			name := skip(text, end, &spaceBytes)
			end = skip(text, name, &nameBytes)
			if class := classOfName(text[name:end]); class != notSecret && spaceBytes[at(text, end)] {
				if found := bareValue(text, end, class); found.start < found.end {
					spans, end = append(spans, found), found.end
				}
			}
		}
		start = end
	}
	return spans
}

// isCode reports whether the name at text[start] belongs to a path, a symbol or a test's name.
func isCode(text []byte, start, sign int) bool {
	before := at(text, start-1)
	return before == '/' || before == '<' || hasSuffix(text[:start], "::") || inTestName(text, sign)
}

var (
	queryValueBytes = allBut(blanks + "\"'`&#")
	quoteBytes      = setOf("\"'`")
)

// valueAt gives the value that starts at text[start], without its quotes or the punctuation after it.
func valueAt(text []byte, start int, inQuery bool) (found span, quoted bool) {
	if quote := skip(text, start, &backslashBytes); quoteBytes[at(text, quote)] {
		end, _ := closingQuote(text, quote+1, text[start:quote+1])
		return span{quote + 1, end, Password}, true
	}
	if hasPrefix(text[start:], placeholder) {
		return span{}, false
	}
	set := &valueBytes
	if inQuery {
		set = &queryValueBytes
	}
	end := start
	for end < len(text) && set[text[end]] && !endsValue(text[end:]) {
		end++
	}
	value := text[start:end]
	if len(value) < longValue && hasSuffix(bytes.TrimRight(value, ")]"), ":") {
		// Swift and Objective-C name a function by its labels: login(password:completion:).
		return span{}, false
	}
	return span{start, start + len(bytes.TrimRight(value, `,;.)]}\`)), Password}, false
}

func endsValue(text []byte) bool {
	return hasPrefix(text, `\n`) || hasPrefix(text, "</") || hasPrefix(text, "]]>")
}

var backslashBytes = setOf(`\`)

// closingQuote finds the quote that ends a literal. It is escaped as deeply as the one that opened it.
func closingQuote(text []byte, start int, quote []byte) (end int, closed bool) {
	for i := start; i < len(text); i++ {
		if text[i] == quote[0] && bytes.HasPrefix(text[i:], quote) {
			return i, true
		}
		if text[i] == '\\' {
			i++
		}
	}
	return skip(text, start, &valueBytes), false
}

var harmlessValues = strings.Fields("true false nil null none <nil> <null> empty required missing invalid expired string")

// isHarmless reports whether a value is empty, masked already, or stands for a secret without being one.
func isHarmless(value []byte) bool {
	if len(bytes.Trim(value, "*.{[(")) == 0 || hasPrefix(value, "${") || hasPrefix(value, "$(") ||
		value[0] == '$' && len(value) > 1 && all(value[1:], &variableBytes) {
		return true
	}
	if len(value) > lookBehind {
		return false
	}
	if file := bytes.IndexByte(value, ':'); file > 0 && isFileAndLine(value, 0, file) {
		return true
	}
	word := strings.ToLower(string(value))
	masked := strings.Trim(word, "[]<>*()")
	return masked == "redacted" || masked == "masked" || slices.Contains(harmlessValues, word)
}

var variableBytes = setOf("ABCDEFGHIJKLMNOPQRSTUVWXYZ_")

// isPath tells a file's path from base64 that starts with a slash.
func isPath(value []byte) bool {
	return hasPrefix(value, "./") || hasPrefix(value, "~/") || at(value, 1) == ':' && at(value, 2) == '\\' ||
		at(value, 0) == '/' && !bytes.ContainsAny(value, "+=")
}

var (
	authSchemes = strings.Fields("basic bearer token digest negotiate ntlm apikey aws4-hmac-sha256")
	openerBytes = setOf(`"'[\`)
	headerBytes = allBut("\"'\\]\x1b")
)

// headerValue keeps the scheme of an Authorization header, and takes the whole of a cookie.
func headerValue(text, name []byte, start int) span {
	if hasPrefix(text[start:], placeholder) {
		return span{}
	}
	start = skip(text, start, &openerBytes)
	if hasSuffix(text[:start], "[") && hasPrefix(text[start-1:], placeholder) {
		return span{}
	}
	word := text[start:skip(text, start, &nameBytes)]
	isCookie := name[len(name)-1]|0x20 == 'e'
	hasScheme := !isCookie && slices.Contains(authSchemes, strings.ToLower(string(word))) && at(text, start+len(word)) == ' '
	if hasScheme {
		start = skip(text, start+len(word), &spaceBytes)
	}
	found, _ := valueAt(text, start, false)
	value := text[found.start:found.end]
	if isHarmless(value) || !hasScheme && !looksRandom(value) && !bytes.Contains(value, []byte("=")) {
		return span{}
	}
	if isCookie || bytes.Contains(bytes.TrimRight(value, "="), []byte("=")) {
		found.end = max(found.end, skip(text, start, &headerBytes))
	}
	found.kind = Token
	return found
}

// isSecretMember reports whether the string value of a JSON member is a secret as a whole.
func isSecretMember(name, value []byte) bool {
	class := classifyKey(name)
	if class == notSecret || !all(name, &dottedBytes) || inTestName(name, len(name)) || isHarmless(value) {
		return false
	}
	return class == passwordKey || looksRandom(value) && !isPath(value)
}

var elementTextBytes = allBut("<>")

// elementValue matches <password>VALUE</password> from its closing tag at text[i].
func elementValue(text []byte, i int) span {
	name := text[i+len("</") : skip(text, i+len("</"), &nameBytes)]
	start := skipBack(text, i, &elementTextBytes)
	if classifyKey(name) == notSecret || at(text, start-1) != '>' || isHarmless(text[start:i]) {
		return span{}
	}
	return span{start, i, Password}
}
