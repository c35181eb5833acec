package printable

import (
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

var (
	plainYAML = lazyregexp.New(`^[A-Za-z_]( ?[\w./-])*$`)
	yamlValue = lazyregexp.New(`(?i)^(null|true|false|y|n|yes|no|on|off)$`)
	// inProse escapes what a remedy would lose: its blanks are squeezed, and a backtick ends what is to be pasted.
	inProse = strings.NewReplacer("  ", ` \x20`, "`", `\x60`)
)

// YAMLWord quotes a text where YAML would not take it as it is, between braces too.
func YAMLWord(text string) string {
	if plainYAML.MatchString(text) && !yamlValue.MatchString(text) {
		return text
	}
	return inProse.Replace(strconv.Quote(text))
}
