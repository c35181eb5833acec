package printable

import (
	"strconv"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

var (
	plainYAML = lazyregexp.New(`^[A-Za-z_]([\w./ -]*[\w./-])?$`)
	yamlValue = lazyregexp.New(`(?i)^(null|true|false|y|n|yes|no|on|off)$`)
)

// YAMLWord quotes a text where YAML would not take it as it is, between braces too.
func YAMLWord(text string) string {
	if plainYAML.MatchString(text) && !yamlValue.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
