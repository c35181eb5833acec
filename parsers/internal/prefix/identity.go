package prefix

// Identity is the part of a prefix that may tell one stream from another.
type Identity struct {
	// Names holds the words, with the numbers that are part of a name, as in "worker-2".
	Names []byte
	// Numbers holds the integers that stand alone. They may number the streams, or count the lines.
	Numbers []byte
}

// Read sets the identity from a prefix, reusing its memory.
func (id *Identity) Read(prefix []byte) {
	id.Names, id.Numbers = id.Names[:0], id.Numbers[:0]
	if len(prefix) > maxLength {
		return
	}
	for start, end := nextToken(prefix, 0); start < end; start, end = nextToken(prefix, end) {
		word := prefix[start:end]
		endsName := start > 1 && (prefix[start-1] == '-' || prefix[start-1] == '_') && isAlphanumeric(prefix[start-2])
		switch {
		case !isAlphanumeric(word[0]) || isVolatile(word):
		case isInteger(word) && !endsName:
			// With its length in front, a number sorts as text.
			id.Numbers = append(append(id.Numbers, byte(len(word))), word...)
		default:
			id.Names = append(append(id.Names, word...), ' ')
		}
	}
}

// Anonymous reports whether the prefix holds nothing but times, levels and marks.
func (id *Identity) Anonymous() bool { return len(id.Names) == 0 && len(id.Numbers) == 0 }
