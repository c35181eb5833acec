package diff

// OldLine gives the number that a line had on the base, or 0 for one that the change adds or edits.
// A nil File is unchanged.
func (f *File) OldLine(line int) int {
	if f == nil {
		return line
	}
	shift := 0
	for _, h := range f.hunks {
		if line < h.first {
			break
		}
		if line <= h.last {
			return 0
		}
		shift = h.oldLast - h.last
	}
	return line + shift
}
