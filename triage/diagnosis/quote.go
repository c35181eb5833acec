package diagnosis

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// passage is an excerpt as words and signs, so that a quote may be spaced and wrapped differently.
type passage struct {
	file  string
	words []string
	lines []int
}

var (
	wordOrSign = lazyregexp.New(`[\pL\pN]+|\S`)
	typography = strings.NewReplacer("“", `"`, "”", `"`, "‘", "'", "’", "'", "\u00a0", " ", "\u2011", "-")
	markup     = strings.NewReplacer("*", "", "`", "", "_", " ", ">", "")
)

func wordsOf(text string) []string { return wordOrSign.FindAllString(typography.Replace(text), -1) }

func (p *passage) add(text string, line int) {
	for _, word := range wordsOf(text) {
		p.words, p.lines = append(p.words, word), append(p.lines, line)
	}
}

func (b *basis) passages() []passage {
	if b.searchable != nil {
		return b.searchable
	}
	for _, excerpt := range b.excerpts {
		whole, bare := passage{file: excerpt.File}, passage{file: excerpt.File}
		for i, line := range excerpt.Lines {
			if whole.add(line, excerpt.First+i); b.document {
				bare.add(markup.Replace(line), excerpt.First+i)
			}
		}
		if !b.document {
			// A masked brief has no comments, so a quote from it has none either.
			for _, token := range syntax.Tokens(excerpt.File, strings.Join(excerpt.Lines, "\n")) {
				bare.add(token.Text, excerpt.First+token.Line-1)
			}
		}
		b.searchable = append(b.searchable, whole, bare)
	}
	return b.searchable
}

// minQuoteWords keeps a lone name, which proves nothing, from passing for a quote.
const minQuoteWords = 3

// maxCompared bounds the words and places that the searches of one answer find alike. In text that repeats
// itself, that is the length of the brief times that of the quotes.
const maxCompared = 20_000_000

// find returns where a text stands. Of several places it prefers one that near overlaps.
func (b *basis) find(text string, near []Place) (first Place, found bool) {
	words := wordsOf(text)
	if len(words) < minQuoteWords {
		return first, false
	}
	for _, p := range b.passages() {
		for i := 0; i+len(words) <= len(p.words) && b.compared <= maxCompared; i++ {
			same := 0
			for same < len(words) && p.words[i+same] == words[same] {
				same++
			}
			if b.compared += same; same < len(words) {
				continue
			}
			b.compared += len(near)
			place := Place{p.file, p.lines[i], p.lines[i+len(words)-1]}
			if slices.ContainsFunc(near, place.overlaps) {
				return place, true
			}
			if !found {
				first, found = place, true
			}
		}
	}
	return first, found
}

// maxQuotes bounds the searches that one answer can ask for.
const maxQuotes = 200

func (c *checker) quotes(fields []field, start int, near []Place) []Quote {
	var quotes []Quote
	claimed := false
	for _, f := range fields {
		for _, claim := range claimsOf(f) {
			if c.claims++; c.claims == maxQuotes+1 {
				c.refuse(claim.line, "an answer may have %d quotes at most", maxQuotes)
			} else if c.claims <= maxQuotes {
				quotes = append(quotes, c.locate(claim, near)...)
			}
			claimed = true
		}
	}
	if !claimed {
		c.refuse(start, `the finding has no "Quote:"`)
	}
	return quotes
}

// claim is text that is said to be quoted. Each reading is one way to take it, as one quote or several.
type claim struct {
	line     int
	readings [][]string
}

func (c *checker) locate(claim claim, near []Place) []Quote {
	var missing string
	for _, reading := range claim.readings {
		var quotes []Quote
		for _, text := range reading {
			quote, found := Quote{Text: text}, true
			if c.basis != nil {
				quote.Place, found = c.basis.find(text, near)
			}
			if !found {
				missing = text
				break
			}
			quotes = append(quotes, quote)
		}
		if len(quotes) == len(reading) {
			return quotes
		}
	}
	switch {
	case len(wordsOf(missing)) < minQuoteWords:
		c.refuse(claim.line, "the quote %q is too short to show anything: quote a whole statement or sentence", missing)
	case c.basis.compared > maxCompared:
		c.refuse(claim.line, "the quotes match in too many places to be checked: quote fewer and more distinct statements")
	case c.basis.document:
		c.refuse(claim.line, "the quote %q is not in the document: copy it exactly, with nothing left out", shortened(missing))
	default:
		c.refuse(claim.line, "the quote %q is not in the source that the brief shows: copy it exactly, with nothing left out", shortened(missing))
	}
	return nil
}

var (
	bullet      = lazyregexp.New(`^[\s>]*(?:[-*+•]|\d+[.)])\s+`)
	codeSpan    = lazyregexp.New("``(.+?)``|`([^`]+)`")
	quotedText  = lazyregexp.New(`["“](.+)["”]`)
	attribution = lazyregexp.New("\\s*(?:[(—–-]+\\s*)?(?i:from |at |in )?`?(?:" + placeInStep.String() + "|(?i:lines? \\d+(?:[-–]\\d+)?))`?[).:,]*")
)

// claimsOf takes each code block of a field for a quote or, where it has none, each item of its first paragraph.
func claimsOf(f field) []claim {
	var claims []claim
	for _, block := range f.blocks() {
		block = slices.Clone(block)
		for i := range block {
			block[i].text = gutter.ReplaceAllString(block[i].text, "")
		}
		claims = append(claims, claim{block[0].number, [][]string{{dedented(block)}}})
	}
	if claims != nil {
		return claims
	}
	var items []textLine
	for _, line := range f.lines {
		text := gutter.ReplaceAllString(strings.TrimLeft(bullet.ReplaceAllString(line.text, ""), "> \t"), "")
		if text == "" && items != nil {
			break
		}
		if text != "" && (items == nil || bullet.MatchString(line.text)) {
			items = append(items, textLine{number: line.number, text: text})
		} else if text != "" {
			items[len(items)-1].text += "\n" + text
		}
	}
	for _, item := range items {
		claims = append(claims, claim{item.number, readingsOf(item.text)})
	}
	return claims
}

// readingsOf goes from the text as it stands to what is inside its quotation marks or code spans.
func readingsOf(text string) [][]string {
	bare := strings.TrimSpace(attribution.ReplaceAllString(text, ""))
	readings := [][]string{{text}, {bare}}
	spans := codeSpan.FindAllStringSubmatch(bare, -1)
	// Marks inside a span, or spans inside marks, are part of the quote.
	if quoted := quotedText.FindStringSubmatchIndex(strings.ReplaceAll(bare, "\n", " ")); quoted != nil && quoted[0] == 0 {
		inner := bare[quoted[2]:quoted[3]]
		return append(readings, []string{strings.TrimRight(inner, ".,")}, []string{inner})
	}
	var texts []string
	for _, span := range spans {
		texts = append(texts, gutter.ReplaceAllString(strings.TrimSpace(span[1]+span[2]), ""))
	}
	// A name in the remark after a quote is no second quote.
	if long := slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return len(wordsOf(text)) < minQuoteWords }); len(long) > 0 {
		texts = long
	}
	if texts != nil {
		readings = append(readings, texts)
	}
	return readings
}
