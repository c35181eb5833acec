package evidence

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

const (
	// MaxSourceFile is the size from which a file is taken to be generated, and is not read.
	MaxSourceFile = 2 << 20
	maxExcerpts   = 400
)

// sourceSuffixes keep a log, which the code under test writes, from naming a file of secrets as a frame.
var sourceSuffixes = strings.Fields(".go .rs .c .cc .cpp .cxx .c++ .h .hh .hpp .hxx .h++ .inc .inl .ipp .tcc .tpp .cu .m .mm .swift")

// Excerpts gives the redacted lines around the accesses of some conflicts. read takes a path from
// the repository's root, and gives nil for a file that cannot be had.
func Excerpts(conflicts []parsers.Conflict, checkout triage.Checkout, redactor *redact.Redactor, read func(file string) []byte) triage.Source {
	var source triage.Source
	texts := map[string]string{}
	for _, conflict := range conflicts {
		for _, frame := range checkout.SourceFrames(conflict) {
			file, _ := checkout.Own(frame)
			if _, has := source.At(checkout, frame); has || len(source) == maxExcerpts ||
				!fs.ValidPath(file) || !slices.Contains(sourceSuffixes, strings.ToLower(path.Ext(file))) {
				continue
			}
			if _, known := texts[file]; !known {
				texts[file] = redactedSource(string(text.Bytes(read(file))), redactor)
			}
			if excerpt, ok := triage.ExcerptAround(file, texts[file], frame.Line); ok && texts[file] != "" {
				source = append(source, excerpt)
			}
		}
	}
	return source
}

func redactedSource(code string, redactor *redact.Redactor) string {
	if len(code) >= MaxSourceFile {
		return ""
	}
	return redactor.Source(code)
}
