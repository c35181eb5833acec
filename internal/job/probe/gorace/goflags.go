package gorace

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/system/process"
)

const blanks = " \t\r\n"

// splitQuoted splits as the go command does GOFLAGS and -exec: at blanks, except in a field that
// is quoted as a whole. There are no escapes.
func splitQuoted(text string) []string {
	var fields []string
	for text = strings.TrimLeft(text, blanks); text != ""; text = strings.TrimLeft(text, blanks) {
		field := text
		if quote := text[:1]; quote == `"` || quote == "'" {
			field, text, _ = strings.Cut(text[1:], quote)
		} else if end := strings.IndexAny(text, blanks); end >= 0 {
			field, text = text[:end], text[end:]
		} else {
			text = ""
		}
		fields = append(fields, field)
	}
	return fields
}

func joinQuoted(fields []string) string {
	quoted := make([]string, len(fields))
	for i, field := range fields {
		switch {
		case field != "" && !strings.ContainsAny(field, blanks) && !strings.ContainsAny(field[:1], `"'`):
			quoted[i] = field
		case strings.Contains(field, `"`):
			quoted[i] = "'" + field + "'"
		default:
			quoted[i] = `"` + field + `"`
		}
	}
	return strings.Join(quoted, " ")
}

// cutFlag takes every use of a flag that has a value out of args, up to an -args or --.
func cutFlag(args []string, name string) (values, rest []string) {
	for i := 0; i < len(args); i++ {
		if args[i] == "-args" || args[i] == "--args" || args[i] == "--" {
			return values, append(rest, args[i:]...)
		}
		flag, value, joined := strings.Cut(args[i], "=")
		switch {
		case flag != "-"+name && flag != "--"+name:
			rest = append(rest, args[i])
		case joined:
			values = append(values, value)
		case i+1 < len(args):
			i++
			values = append(values, args[i])
		default:
			rest = append(rest, args[i])
		}
	}
	return values, rest
}

func last(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

func goFlags(env probe.Env) []string { return splitQuoted(goSetting(env, "GOFLAGS")) }

// goSetting returns the value in force. A variable hides what go env -w stored, so setting one
// means carrying that over.
func goSetting(env probe.Env, name string) string {
	value := env.Get(name)
	for _, path := range goEnvFiles(env) {
		if value == "" {
			text, _ := os.ReadFile(path)
			value = probe.Env(strings.Split(string(text), "\n")).Get(name)
		}
	}
	return value
}

func goEnvFiles(env probe.Env) []string {
	var files []string
	if named := env.Get("GOENV"); named != "" {
		files = append(files, named)
	} else if config, err := os.UserConfigDir(); err == nil {
		files = append(files, filepath.Join(config, "go", "env"))
	}
	if tool, err := process.Find("go", "", env); err == nil {
		if tool, err = filepath.EvalSymlinks(tool); err == nil {
			files = append(files, filepath.Join(tool, "..", "..", "go.env"))
		}
	}
	return files
}

// subcommand returns the word after go, such as "test".
func subcommand(args []string) string {
	if at := folderFlag(args); at < len(args) {
		return args[at]
	}
	return ""
}

// folderFlag counts the words of a leading -C.
func folderFlag(args []string) int {
	switch {
	case len(args) > 1 && (args[0] == "-C" || args[0] == "--C"):
		return 2
	case len(args) > 0 && strings.HasPrefix(strings.TrimLeft(args[0], "-"), "C="):
		return 1
	}
	return 0
}
