package redact

import "bytes"

// maxMasks bounds the work on each line of a log that masks values without end.
const maxMasks = 256

var addMask = []byte("::add-mask::")

// learnMask takes the value of a GitHub Actions add-mask command as a secret for the rest of the
// stream. The runner cannot do that for racedesk's own copy of the log, nor while commands are stopped.
func (f *finder) learnMask(spans []span, text []byte) []span {
	value, isMask := bytes.CutPrefix(text[skip(text, 0, &spaceBytes):], addMask)
	if !isMask {
		return spans
	}
	if value = bytes.TrimRight(value, " \r"); len(value) == 0 || string(value) == placeholder {
		return spans
	}
	if len(f.masks) < maxMasks {
		f.masks = append(f.masks, spellings([]string{string(value)})...)
	}
	start := bytes.Index(text, addMask) + len(addMask)
	if isProtected(text, start, start+len(value)) {
		return spans
	}
	return append(spans, span{start, start + len(value), KnownSecret})
}
