package fuzzing

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// oddTokens are what readers of text tend to get wrong.
var oddTokens = []string{
	"\n", "\r\n", "\r", "\t", " ", "\x00", "\xff", "\xc3", "\ufeff", "\u00a0", "\u2028", "é", "İ", "\x1b[31m",
	`"`, "'", "`", `\`, "#", "//", "/*", "*/", "*", "?", "^", "$", "%", "@", ":", "=", ",", ";", "-", "--", ".", "..", "/", "|", "&",
	"(", ")", "[", "]", "{", "}", "<", ">", "<!--", "-->", "null", "true", "0", "-1", "1e9", "4294967296", "99999999999999999999",
}

// mutate applies one to three edits to text. Others is what it may splice in.
func mutate(random *rand.Rand, text string, others []string) string {
	for range 1 + random.IntN(3) {
		text = edit(random, text, others)
	}
	return text
}

func edit(random *rand.Rand, text string, others []string) string {
	from, to := span(random, text)
	lines := strings.SplitAfter(text, "\n")
	line := random.IntN(len(lines))
	switch random.IntN(10) {
	case 0:
		return text[:from]
	case 1:
		return text[from:]
	case 2:
		return text[:from] + text[to:]
	case 3:
		other := others[random.IntN(len(others))]
		start, end := span(random, other)
		return text[:from] + other[start:end] + text[from:]
	case 4:
		return strings.Join(slices.Insert(lines, random.IntN(len(lines)), lines[line]), "")
	case 5:
		return strings.Join(slices.Delete(lines, line, line+1), "")
	case 6:
		if from == len(text) {
			return text
		}
		flipped := []byte(text)
		flipped[from] ^= 1 << random.IntN(8)
		return string(flipped)
	case 7:
		return text[:from] + oddTokens[random.IntN(len(oddTokens))] + text[min(to, from+4):]
	default:
		return text[:from] + oddTokens[random.IntN(len(oddTokens))] + text[from:]
	}
}

// span picks a part of text, more often a short one.
func span(random *rand.Rand, text string) (from, to int) {
	from = random.IntN(len(text) + 1)
	return from, from + random.IntN(min(len(text)-from, 4<<random.IntN(10))+1)
}
