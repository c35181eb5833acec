package prefix

// Identity is the part of a prefix that may tell one stream from another.
type Identity struct {
	// Names holds the words, with a "#" for each serial.
	Names []byte
	// Serials holds the numbers and ids, as slices of the prefix.
	Serials [][]byte
	// Named is true when the prefix has a word other than a serial, a time or a level.
	Named bool
}

// maxReplicaDigits bounds the number that ends a name, as in "worker-2".
const maxReplicaDigits = 3

// Read sets the identity from a prefix, reusing its memory.
func (id *Identity) Read(prefix []byte) {
	id.Names, id.Serials, id.Named = id.Names[:0], id.Serials[:0], false
	if len(prefix) > maxLength {
		return
	}
	for start, end := nextToken(prefix, 0); start < end; start, end = nextToken(prefix, end) {
		word := prefix[start:end]
		endsName := start > 1 && len(word) <= maxReplicaDigits &&
			(prefix[start-1] == '-' || prefix[start-1] == '_') && isAlphanumeric(prefix[start-2])
		switch {
		case !isAlphanumeric(word[0]) || isVolatile(word):
		case isSerial(word) && !endsName:
			id.Names, id.Serials = append(id.Names, '#'), append(id.Serials, word)
		default:
			id.Names, id.Named = append(append(id.Names, word...), ' '), true
		}
	}
}
