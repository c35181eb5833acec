package printable

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

const commandNames = `(?:error|warning|notice|debug|group|endgroup|echo|stop-commands|(?:add|set|save|remove)-[a-z]+)`

// workflowCommand finds one inside a line, and spares a name such as asio::error::eof.
var workflowCommand = lazyregexp.New(`((?:^|\W)(?:\d\w*)?):(:` + commandNames + `(?:::| ))`)

// Prose is Text for what people wrote, where others may wrap the lines anew or cut a value out of one.
func Prose(text string) string {
	return workflowCommand.ReplaceAllString(Text(text), "$1: $2")
}

// JSON encodes a value with indentation. It does for it what Prose does for text, by escapes that leave it the same value.
func JSON(value any) ([]byte, error) {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	var out strings.Builder
	for _, r := range encoded.String() {
		if r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return []byte(commandSigns.ReplaceAllStringFunc(out.String(), func(sign string) string {
		return fmt.Sprintf(`\u%04x%s`, sign[0], sign[1:])
	})), err
}

var commandSigns = lazyregexp.New(`##(?:vso|teamcity)?\[|::` + commandNames + `\b`)
