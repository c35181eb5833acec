package brief

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/racedesk/racedesk/internal/checkout/sources"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// Key masks a brief and unmasks its answer. It replaces every word that is not on a fixed list, so
// a name that it misreads is hidden too. A nil Key changes nothing.
type Key struct {
	// Originals maps each stand-in to what it stands for.
	Originals map[string]string `json:"originals"`

	aliases map[string]string
}

// LoadKey reads a key, so that a name keeps its stand-in from one brief to the next. A missing file gives an empty key.
func LoadKey(file string) (*Key, error) {
	key := &Key{aliases: map[string]string{}}
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		key.Originals = map[string]string{}
		return key, nil
	}
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(data, key) != nil || key.Originals == nil {
		return nil, fmt.Errorf("%s is not a masking key: name another file with --key", file)
	}
	for alias, original := range key.Originals {
		key.aliases[original] = alias
	}
	return key, nil
}

// Save writes the key for its owner alone.
func (k *Key) Save(file string) error {
	data, err := json.MarshalIndent(k, "", "  ")
	if err == nil {
		// Answers that are still out need the old key, so a failed write must not cost it.
		err = os.WriteFile(file+".new", data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("save the masking key: %w", err)
	}
	return os.Rename(file+".new", file)
}

var standIn = lazyregexp.New(`"str\d+"|\bfile\d+(?:_test)?\.\w+|\b(?:TestId|[iI]d|num)\d+\b`)

// Unmask puts the project's words back into an answer.
func (k *Key) Unmask(answer string) string {
	if k == nil {
		return answer
	}
	return standIn.ReplaceAllStringFunc(answer, func(alias string) string {
		if original, ok := k.Originals[alias]; ok {
			return original
		}
		return alias
	})
}

func (k *Key) alias(original, prefix, suffix string) string {
	if _, ok := k.aliases[original]; !ok {
		alias := prefix + strconv.Itoa(len(k.Originals)+1) + suffix
		k.aliases[original], k.Originals[alias] = alias, original
	}
	return k.aliases[original]
}

// shortNumber is a number too short to be an account, a key or an address.
var shortNumber = lazyregexp.New(`^[\d_.]{1,6}$`)

// word keeps the case of the first letter, which in Go says whether a name is exported.
func (k *Key) word(text string) string {
	first, _ := utf8.DecodeRuneInString(text)
	switch {
	case vocabulary[text] || len(text) == 1 || shortNumber.MatchString(text):
		return text
	case unicode.IsDigit(first):
		return k.alias(text, "num", "")
	case strings.HasPrefix(text, "Test"):
		return k.alias(text, "TestId", "")
	case unicode.IsUpper(first):
		return k.alias(text, "Id", "")
	}
	return k.alias(text, "id", "")
}

// names masks text that is made of names, such as a function's or a test's.
func (k *Key) names(text string) string {
	if k == nil {
		return text
	}
	return word.ReplaceAllStringFunc(text, k.word)
}

func (k *Key) prose(text string) string {
	if k == nil {
		return text
	}
	return word.ReplaceAllStringFunc(text, func(w string) string {
		if _, isName := k.aliases[w]; !isName && english[strings.ToLower(w)] {
			return w
		}
		return k.word(w)
	})
}

func (k *Key) file(name string) string {
	if k == nil {
		return name
	}
	suffix := ".txt"
	if syntax.LanguageOf(name) != 0 || sources.IsScript(name) {
		suffix = strings.ReplaceAll(path.Ext(name), "+", "p")
	}
	if strings.HasSuffix(name, "_test.go") {
		suffix = "_test.go"
	}
	return k.alias(name, "file", suffix)
}

// code gives lines of a file without comments and with stand-ins, each token on its own line still.
// It reads the whole file, since the first line may lie inside a comment or a string.
func (k *Key) code(name string, lines []string, first, last int) []string {
	if k == nil {
		return lines[first-1 : last]
	}
	masked, line, end := make([]string, last-first+1), 0, 0
	for _, token := range syntax.Tokens(name, strings.Join(lines, "\n")) {
		if token.Line < first || token.Line > last {
			continue
		}
		out, original := &masked[token.Line-first], lines[token.Line-1]
		if token.Line != line {
			*out = original[:len(original)-len(strings.TrimLeft(original, " \t"))]
		} else if token.Column > end {
			*out += " "
		}
		*out += k.token(token.Text)
		line, end = token.Line, token.Column+len(token.Text)
	}
	return masked
}

func (k *Key) token(text string) string {
	switch {
	case text == `""` || text == "'":
		return text
	case strings.ContainsAny(text, "\"'`"):
		return k.alias(text, `"str`, `"`)
	}
	return k.names(text)
}
