package diff

import (
	"slices"
	"unicode"
)

// Adds reports whether only the other version has a line, which is given by its place there.
func (t *Trail) Adds(name string, number int) bool {
	return slices.ContainsFunc(t.loose, func(line *trailLine) bool { return line.path == name && line.number == number })
}

// Drops reports whether a line is gone, or has only lost a part: what stands for it has no name or channel operation that it lacked.
func (t *Trail) Drops(name string, number int) bool {
	file := t.files[name]
	if file == nil {
		return false
	}
	for _, e := range file.edits {
		if at := number - e.first; at >= 0 && at < len(e.text) {
			found, fate := t.find(e, at, file.other)
			had := token.FindAllString(e.text[at], -1)
			return fate != Kept && !slices.ContainsFunc(token.FindAllString(found.text, -1), func(word string) bool {
				return (word == "<-" || unicode.IsLetter([]rune(word)[0])) && !slices.Contains(had, word)
			})
		}
	}
	return file.other == ""
}
