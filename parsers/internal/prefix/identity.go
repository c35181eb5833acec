package prefix

import "bytes"

// Identity is the part of a prefix that may tell one stream from another.
type Identity struct {
	// Names holds the words, with a "#" for each serial.
	Names []byte
	// Serials holds the numbers and ids, as slices of the prefix.
	Serials [][]byte
	// Named is true when the prefix has a word other than a serial, a time or a level.
	Named bool
}

const (
	maxReplicaDigits = 3
	// maxSerials is more than any CI system puts before a line. Further ones are ignored.
	maxSerials = 12
)

// endsName reports whether a token is the number of a replica, as in "worker-2" and "gw2".
func endsName(prefix []byte, start, end int) bool {
	word := prefix[start:end]
	if name := bytes.TrimRight(word, "0123456789"); len(name) > 1 && !isSerial(name) && !isHex(name) {
		return len(word)-len(name) <= maxReplicaDigits
	}
	// grep puts a line's number between hyphens.
	if end < len(prefix) && prefix[end] == '-' && len(bytes.TrimSpace(prefix[end+1:])) == 0 {
		return false
	}
	return start > 1 && end-start <= maxReplicaDigits &&
		(prefix[start-1] == '-' || prefix[start-1] == '_') && isAlphanumeric(prefix[start-2])
}

// Read sets the identity from a prefix, reusing its memory.
func (id *Identity) Read(prefix []byte) {
	id.Names, id.Serials, id.Named = id.Names[:0], id.Serials[:0], false
	if len(prefix) > MaxLength {
		return
	}
	for start, end := nextToken(prefix, 0); start < end; start, end = nextToken(prefix, end) {
		word := prefix[start:end]
		switch {
		case !isAlphanumeric(word[0]) || isVolatile(word):
		case isSerial(word) && !endsName(prefix, start, end):
			if len(id.Serials) < maxSerials {
				id.Names, id.Serials = append(id.Names, '#'), append(id.Serials, word)
			}
		default:
			id.Names, id.Named = append(append(id.Names, word...), ' '), true
		}
	}
}
