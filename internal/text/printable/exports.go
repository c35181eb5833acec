package printable

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

const commandNames = `(?:error|warning|notice|debug|group|endgroup|echo|stop-commands|(?:add|set|save|remove)-[a-z]+)`

// workflowCommand finds one inside a line, and spares a name such as asio::error::eof.
var workflowCommand = regexp.MustCompile(`((?:^|\W)(?:\d\w*)?):(:` + commandNames + `(?:::| ))`)

// Prose is Text for what people wrote, where others may wrap the lines anew or cut a value out of one.
func Prose(text string) string {
	return workflowCommand.ReplaceAllString(Text(text), "$1: $2")
}

// JSON does for encoded JSON what Prose does for text, by escapes that leave its values as they are.
func JSON(encoded []byte) []byte {
	var out strings.Builder
	for _, r := range string(encoded) {
		if r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return []byte(commandSigns.ReplaceAllStringFunc(out.String(), func(sign string) string {
		return fmt.Sprintf(`\u%04x%s`, sign[0], sign[1:])
	}))
}

var commandSigns = regexp.MustCompile(`##(?:vso|teamcity)?\[|::` + commandNames + `\b`)
