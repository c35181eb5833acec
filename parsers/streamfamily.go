package parsers

import "slices"

// family holds the streams whose prefixes differ only in serials: numbers and ids. A serial is
// taken for a line counter or a clock, which tells no streams apart, until a value comes back
// after another. Only interleaving does that.
type family struct {
	places  []place
	streams map[string]*stream
}

// place is one position in a family's prefix that holds a serial.
type place struct {
	// recent holds its last distinct values, the latest last.
	recent []string
	// size is the length of those together.
	size       int
	identifies bool
}

// maxRecent is more than the streams that a job interleaves.
const maxRecent = 64

func (f *family) observe(serials [][]byte) {
	for i, serial := range serials {
		p := &f.places[i]
		if count := len(p.recent); count > 0 && p.recent[count-1] == string(serial) {
			continue
		}
		value := string(serial)
		if slices.Contains(p.recent, value) {
			f.identifyBy(i)
		}
		if len(p.recent) == maxRecent {
			p.size, p.recent = p.size-len(p.recent[0]), p.recent[1:]
		}
		p.size, p.recent = p.size+len(value), append(p.recent, value)
	}
}

func (f *family) latest(serials []string) []string {
	for _, p := range f.places {
		serials = append(serials, p.recent[len(p.recent)-1])
	}
	return serials
}

func (f *family) appendKey(key []byte, serials [][]byte) []byte {
	for i, serial := range serials {
		if f.places[i].identifies {
			key = append(append(key, serial...), ' ')
		}
	}
	return key
}

// identifyBy makes a place tell streams apart, and files the streams again.
func (f *family) identifyBy(index int) {
	if f.places[index].identifies {
		return
	}
	f.places[index].identifies = true
	streams := make(map[string]*stream, len(f.streams))
	for _, st := range f.streams {
		serials := make([][]byte, len(st.serials))
		for i, serial := range st.serials {
			serials[i] = []byte(serial)
		}
		streams[string(f.appendKey(nil, serials))] = st
	}
	f.streams = streams
}
