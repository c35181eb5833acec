package prefix

// Shape is a prefix whose times may have any digits. Comparing a line with it takes a fraction of
// the time that reading its tokens does, and most lines have the shape of the one before.
type Shape struct{ places []place }

// place takes the bytes from least to least+more.
type place struct{ least, more byte }

// Set reuses the shape's memory.
func (s *Shape) Set(prefix []byte) {
	s.places = s.places[:0]
	for start, end := nextToken(prefix, 0); start < end; start, end = nextToken(prefix, end) {
		volatile := isDigit(prefix[start]) && isVolatile(prefix[start:end])
		for _, b := range prefix[len(s.places):end] {
			if volatile && isDigit(b) {
				s.places = append(s.places, place{'0', 9})
			} else {
				s.places = append(s.places, place{b, 0})
			}
		}
	}
}

// Is reports whether prefix has the shape, with any blanks after it.
func (s *Shape) Is(prefix []byte) bool {
	if len(prefix) > MaxLength || !s.starts(prefix) {
		return false
	}
	for _, b := range prefix[len(s.places):] {
		if !isBlank(b) {
			return false
		}
	}
	return true
}

// starts reports whether line starts with the shape, and a blank or its end follows.
func (s *Shape) starts(line []byte) bool {
	size := len(s.places)
	if size == 0 || len(line) < size || len(line) > size && !isBlank(line[size]) {
		return false
	}
	for i, b := range line[:size] {
		if p := s.places[i]; b-p.least > p.more {
			return false
		}
	}
	return true
}
