package printable

import (
	"regexp"
	"strconv"
)

var (
	plainYAML = regexp.MustCompile(`^[A-Za-z_]([\w./ -]*[\w./-])?$`)
	yamlValue = regexp.MustCompile(`(?i)^(null|true|false|y|n|yes|no|on|off)$`)
)

// YAMLWord quotes a text where YAML would not take it as it is, between braces too.
func YAMLWord(text string) string {
	if plainYAML.MatchString(text) && !yamlValue.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
