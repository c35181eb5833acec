package prefix

import "math"

// The distance of a line from a template adds up the words that differ. A serial adds 1.
const (
	// renumbered is what a serial adds that has stayed the same over two lines, as a counter does not.
	renumbered = 1 << 4
	// Renamed is what a name adds.
	Renamed = 1 << 10
	// Unlike is the distance of a line that does not have the template's shape.
	Unlike = math.MaxInt
)

// MaxLength bounds a prefix. Longer text before a report is other output that had no newline.
const MaxLength = 1024

// Template is the prefix of one report's lines.
type Template struct {
	tokens []token
	shape  Shape
	// steady is true once a second line has had the shape.
	steady bool
	// spaced is true when a blank parts the prefix from the line.
	spaced bool
	// Numbered is true when the prefix holds a number or id.
	Numbered bool
}

type token struct {
	text string
	// A token is a mark or a word, and a word is a serial or a name.
	word, serial bool
	// varies is true for a word that says nothing about which stream this is.
	varies bool
	// steady is true once a second line has had the same word.
	steady bool
}

// NewTemplate makes a template from one prefix.
func NewTemplate(prefix []byte) Template {
	if len(prefix) == 0 || len(prefix) > MaxLength {
		return Template{}
	}
	template := Template{spaced: isBlank(prefix[len(prefix)-1])}
	template.shape.Set(prefix)
	for start, end := nextToken(prefix, 0); start < end; start, end = nextToken(prefix, end) {
		text := prefix[start:end]
		word := isAlphanumeric(text[0])
		next := token{text: string(text), word: word, serial: word && isSerial(text) && !endsName(prefix, start, end), varies: word && isVolatile(text)}
		template.tokens = append(template.tokens, next)
		template.Numbered = template.Numbered || next.serial && !next.varies
	}
	return template
}

// Empty reports whether the template has no tokens, and so fits every line.
func (t *Template) Empty() bool { return len(t.tokens) == 0 }

// Match returns where the prefix of line ends, and its distance from the
// template. For a line of another shape it returns 0 and Unlike.
func (t *Template) Match(line []byte) (end, distance int) {
	if t.shape.starts(line) {
		return len(t.shape.places), 0
	}
	for _, want := range t.tokens {
		var start int
		start, end = nextToken(line, end)
		switch {
		case start == end:
			return 0, Unlike
		case want.text == string(line[start:end]):
		case !want.word || !isAlphanumeric(line[start]):
			return 0, Unlike
		case want.varies:
		case want.serial && want.steady:
			distance += renumbered
		case want.serial:
			distance++
		default:
			distance += Renamed
		}
	}
	if t.spaced && end > 0 && end < len(line) && !isBlank(line[end]) && t.tokens[len(t.tokens)-1].word {
		return 0, Unlike
	}
	return end, distance
}

// Learn takes a line that fits the template's shape and is known to be of its stream. Words that
// differ, such as a line counter, are not compared again.
func (t *Template) Learn(line []byte) {
	shaped := t.shape.starts(line)
	if shaped && t.steady {
		return
	}
	t.steady = shaped
	end := 0
	for i := range t.tokens {
		var start int
		start, end = nextToken(line, end)
		known := &t.tokens[i]
		known.steady = known.text == string(line[start:end])
		known.varies = known.varies || !known.steady
	}
}
