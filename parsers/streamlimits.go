package parsers

import "maps"

// Where prefixes never repeat, or thousands of streams each hold much, the streams that have been
// idle for longest are ended.
const (
	maxStreams      = 2048
	maxStreamsBytes = 24 << 20
	// weighEvery spreads the cost of weighing all streams over many lines.
	weighEvery = 1024
)

func (t *streamTable) keepWithinLimits() {
	if t.lookups++; t.count >= maxStreams || t.lookups%weighEvery == 0 && t.weight() > maxStreamsBytes {
		t.forgetIdle()
	}
}

// weight is about the most memory that the streams can be holding.
func (t *streamTable) weight() (total int) {
	const overhead = 64
	for _, f := range t.families {
		for _, p := range f.places {
			total += p.size + len(p.recent)*overhead
		}
		for _, st := range f.streams {
			names := st.goTest.failures.count() + st.rust.failures.count() +
				len(st.rust.panicked) + len(st.rust.expected) + len(st.tsan.summaries) + len(st.tsan.running)
			total += names * (maxMessage + overhead)
		}
	}
	return total
}

func (t *streamTable) forgetIdle() {
	t.lastBare, t.last = nil, nil
	idle := map[*stream]bool{}
	for _, st := range t.all()[:t.count/2] {
		t.end(st)
		idle[st] = true
	}
	t.count -= len(idle)
	for key, f := range t.families {
		maps.DeleteFunc(f.streams, func(_ string, st *stream) bool { return idle[st] })
		if len(f.streams) == 0 {
			delete(t.families, key)
		}
	}
}
