package gate_test

import (
	"testing"

	"github.com/racedesk/racedesk/triage"
)

func TestValgrindBesideThreadSanitizer(t *testing.T) {
	t.Parallel()
	const (
		build    = "gcc -g -fsanitize=thread -o clean clean.c -lpthread && ./clean && mkdir tools && cd tools && gcc -g -o racy ../racy.c -lpthread; "
		helgrind = "valgrind --tool=helgrind --read-inline-info=no "
	)
	files := pairs("clean.c", twoThreads("_Atomic int", "count"), "racy.c", twoThreads("int", "add"))
	job := func(name, script string, want ...triage.Code) row {
		return row{name: name, tools: []string{"gcc", "valgrind"}, files: files, script: build + script, want: want}
	}
	runRows(t, []row{
		job("a log for each process", helgrind+"--log-file=%p.log ./racy", triage.CodeFinding),
		job("XML that is removed", "VALGRIND_OPTS='--xml=yes --xml-file=out.xml' "+helgrind+"-q ./racy; rm out.xml", triage.CodeFinding),
		job("only the last line", helgrind+"./racy 2>&1 | tail -1", triage.CodeUnexplainedExclusion),
		job("a log that is overwritten", helgrind+"--log-file=v.log ./racy; echo done >v.log", triage.CodeUnexplainedExclusion),
		job("a clean log, and a quiet pipe", helgrind+"-q --log-file=clean.log true; "+helgrind+"-q true 2>&1 | tee v.log"),
	})
}
