package redact

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// shortFlag is a flag whose name tells nothing, but which takes a password when a certain program is given it.
type shortFlag struct {
	programs []string
	flag     string
	// joined is true where the password follows with no blank. A blank there means "ask for it".
	joined bool
}

var shortFlags = []shortFlag{
	{strings.Fields("mysql mysqladmin mysqlcheck mysqldump mysqlimport mysqlsh mariadb mariadb-admin mariadb-dump"), "-p", true},
	{strings.Fields("sshpass mongo mongosh login"), "-p", false},
	{strings.Fields("redis-cli valkey-cli"), "-a", false},
}

// flagValue matches "-password VALUE", curl's "-u NAME:PASSWORD" and the short flags.
func flagValue(text []byte, i int) span {
	if nameBytes[at(text, i-1)] {
		return span{}
	}
	for _, short := range shortFlags {
		if start := i + len(short.flag); hasPrefix(text[i:], short.flag) && short.joined != spaceBytes[at(text, start)] &&
			runs(text[max(0, i-lookBehind):i], short.programs) {
			return flagArgument(text, skip(text, start, &spaceBytes), Literal)
		}
	}
	end := skip(text[:min(len(text), i+lookBehind)], i, &dottedBytes)
	value := skip(text, end, &spaceBytes)
	if value == end || at(text, value) == '-' {
		return span{}
	}
	// A padded flag is as often in a table as in a command, so it never counts as a credential.
	flag, isPadded := text[i:end], string(text[end:value]) != " "
	if (string(flag) == "-u" || string(flag) == "--user") && bytes.Contains(text[max(0, i-lookBehind):i], []byte("curl")) {
		found, _ := valueAt(text, value, false)
		name, _, _ := bytes.Cut(text[found.start:found.end], []byte(":"))
		found.start = min(found.end, found.start+len(name)+1)
		if isPadded {
			found.kind = Literal
		}
		return unlessWord(text, found)
	}
	if !isSecretFlag(flag) || inTestName(text, i) {
		return span{}
	}
	found := flagArgument(text, value, Literal)
	if isPadded && isHelpRow(text, i, found) {
		return span{}
	}
	if !isPadded && hasPrefix(flag, "--") && all(flag, &nameBytes) && classifyKey(flag) != notSecret {
		found.kind = Password
	} else if isPath(text[found.start:found.end]) {
		return span{}
	}
	return unlessWord(text, found)
}

// isHelpRow reports whether a flag opens its line, or follows its short form, and a sentence comes after it.
func isHelpRow(text []byte, flag int, next span) bool {
	lead := skipBack(text, flag, &spaceBytes)
	return (lead == 0 || at(text, lead-1) == ',') && all(text[next.start:next.end], &letterBytes) &&
		at(text, next.end) == ' ' && letterBytes[at(text, next.end+1)]
}

func flagArgument(text []byte, start int, kind Kind) span {
	found, _ := valueAt(text, start, false)
	if isHarmless(text[found.start:found.end]) {
		return span{}
	}
	return span{found.start, found.end, kind}
}

// unlessWord spares the next word of a sentence about a flag.
func unlessWord(text []byte, found span) span {
	if value := text[found.start:found.end]; isHarmless(value) || len(value) < shortestSecret && all(value, &letterBytes) {
		return span{}
	}
	return found
}

var (
	// listedArguments turns a list of quoted arguments into a command line.
	listedArguments = strings.NewReplacer(`", "`, " ", `","`, " ", `" "`, " ", `', '`, " ")
	// quotedStatements is an argument whose separators end no command, as in -e 'select 1;'.
	quotedStatements = lazyregexp.New(` '[^']*[;|&][^']*' | "[^"]*[;|&][^"]*" `)
)

// runs reports whether the command that before ends in runs one of the programs. In "-tags mysql",
// "go test ./mysql" and "DB=mysql make" the word is no program.
func runs(before []byte, programs []string) bool {
	if !slices.ContainsFunc(programs, func(name string) bool { return bytes.Contains(before, []byte(name)) }) {
		return false
	}
	line := quotedStatements.ReplaceAllString(listedArguments.Replace(string(before)), " _ ")
	words := strings.Fields(line[strings.LastIndexAny(line, ";|&")+1:])
	previous, takesPackages := "", false
	for i, word := range words {
		program := strings.TrimSuffix(word[strings.LastIndexAny(word, "\"'`($[>\\")+1:], ".exe")
		isValue := program == word && len(previous) > len("-c") && previous[0] == '-' && !strings.Contains(previous, "=")
		if _, value, assigned := strings.Cut(program, "="); assigned {
			isValue = word[0] == '-' || i+1 < len(words) && words[i+1][0] != '-'
			program = value
		}
		folder, name := path.Split(program)
		if strings.HasSuffix(folder, "bin/") {
			isValue = isValue && strings.Contains(word, "=")
		} else if folder != "" && (takesPackages || strings.HasPrefix(previous, folder)) {
			isValue = true
		}
		if !isValue && slices.Contains(programs, name) {
			return true
		}
		previous, takesPackages = word, takesPackages || name == "go" || name == "gotestsum"
	}
	return false
}

// Args redacts a command line, in which a flag and its secret may be two arguments.
func (r *Redactor) Args(args []string) []string {
	var redacted []string
	// What a short flag means depends on the arguments before it, so they are read as a line too.
	var line []byte
	flagAt := -1
	for i, arg := range args {
		start, isFlag := len(line), strings.HasPrefix(arg, "-")
		if line = append(append(line, arg...), ' '); isFlag {
			flagAt = start
		}
		if i > 0 && isSecretFlag([]byte(args[i-1])) && arg != "" && !isFlag {
			arg = placeholder
		} else if flagAt >= 0 {
			if found := flagValue(line, flagAt); found.start < found.end && found.start >= start && !slices.Contains(line[start:found.start], ' ') {
				arg = arg[:found.start-start] + placeholder
			}
		}
		if !isFlag {
			flagAt = -1
		}
		redacted = append(redacted, r.String(arg))
	}
	return redacted
}

func isSecretFlag(arg []byte) bool {
	return hasPrefix(arg, "-") && all(arg, &dottedBytes) && (classifyKey(arg) != notSecret || endsInPass(arg))
}
