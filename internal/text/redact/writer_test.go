package redact

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestWholeLinesAreWrittenAtOnce(t *testing.T) {
	var out strings.Builder
	w := (*Redactor)(nil).Writer(&out)
	_, _ = io.WriteString(w, "one\r\n"+githubToken[:9])
	if out.String() != "one\r\n" {
		t.Errorf("before the line ends: %q", out.String())
	}
	_, _ = io.WriteString(w, githubToken[9:]+"\n/home/jdoe")
	if err := w.Close(); err != nil || out.String() != "one\r\n[REDACTED]\n/home/user" {
		t.Errorf("got %q, %v", out.String(), err)
	}
	if want := []Hit{{Token, 2}, {HomeName, 3}}; !slices.Equal(w.Hits(), want) {
		t.Errorf("hits: %v", w.Hits())
	}
}

func TestAFailedWriteIsReported(t *testing.T) {
	reader, closed := io.Pipe()
	_ = reader.Close()
	w := (*Redactor)(nil).Writer(closed)
	if _, err := io.WriteString(w, "line\n"); !errors.Is(err, io.ErrClosedPipe) || w.Close() == nil {
		t.Errorf("got %v", err)
	}
}

func TestSecretsAtTheCutsOfALongLine(t *testing.T) {
	text := `"a" Authorization: Basic ` + random + ` b\c password=` + password + " " + githubToken + " "
	clean := (*Redactor)(nil).String(text)
	const copies = 2200
	for pad := 0; pad < len(text); pad += 23 {
		lead := strings.Repeat("x", pad) + " "
		long, want := lead+strings.Repeat(text, copies), lead+strings.Repeat(clean, copies)
		if pad%2 == 1 {
			long, want = asJSON("log", long), asJSON("log", want)
		}
		if got := (*Redactor)(nil).String(long + "\n" + text); got != want+"\n"+clean {
			t.Fatalf("with %d bytes before it, a long line is redacted otherwise than its parts", pad)
		}
	}
}

func TestMemoryDoesNotGrowWithALine(t *testing.T) {
	var out bytes.Buffer
	w := (*Redactor)(nil).Writer(&out)
	chunk := bytes.Repeat([]byte("a1"), 1<<19)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, _ = io.WriteString(w, "token=")
	for range 8 {
		_, _ = w.Write(chunk)
	}
	_, _ = io.WriteString(w, " end\n")
	runtime.ReadMemStats(&after)
	if grown := after.TotalAlloc - before.TotalAlloc; grown > 4<<20 || out.String() != "token=[REDACTED] end\n" {
		t.Errorf("allocated %d bytes, and wrote %.60q", grown, out.String())
	}
}

// checkInvariants holds for any text at all.
func checkInvariants(t *testing.T, text string) {
	t.Helper()
	var r *Redactor
	got := r.String(text)
	if strings.Count(got, "\n") != strings.Count(text, "\n") {
		t.Errorf("line count of %q changed: %q", text, got)
	}
	if event := r.String(asJSON("Output", text)); !json.Valid([]byte(event)) {
		t.Errorf("%q is no longer JSON: %s", text, event)
	}
	if again := r.String(got); again != got {
		t.Errorf("%q gives %q, and a second pass %q", text, got, again)
	}
}

func TestInvariantsOfShuffledText(t *testing.T) {
	pieces := slices.Concat(harmlessLines, withoutSecrets)
	for _, line := range besideNames {
		pieces = append(pieces, strings.NewReplacer("§", password, "¶", random).Replace(line))
	}
	for _, c := range secretCases {
		pieces = append(pieces, c.text)
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for i := 0; i < 1000 && !t.Failed(); i++ {
		var text string
		for range 4 {
			piece := pieces[rng.IntN(len(pieces))]
			text += piece[rng.IntN(2)*rng.IntN(len(piece)):] + []string{" ", "\n", "", ",", `"`}[rng.IntN(5)]
		}
		checkInvariants(t, text)
	}
}

func FuzzString(f *testing.F) {
	for _, c := range secretCases {
		f.Add(c.text)
	}
	f.Fuzz(checkInvariants)
}

func BenchmarkWriter(b *testing.B) {
	text := strings.Repeat("=== RUN   TestDrain\n    ring_test.go:41: pushed 12 items: depth=3\n      /work/shop/queue/ring.go:41 +0x44\n", 5000)
	r, _ := New([]string{`cust-\d+`}, []string{random, password})
	for name, log := range map[string]string{"text": text, "json": asEvents(text), "one-line": strings.ReplaceAll(text, "\n", " ")} {
		b.Run(name, func(b *testing.B) {
			data, w := []byte(log), r.Writer(io.Discard)
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				_, _ = w.Write(data)
			}
		})
	}
}

func TestAMaskedValueIsASecretFromThenOn(t *testing.T) {
	value := strings.Repeat("x7.", 4)
	got := (*Redactor)(nil).String("::add-mask::" + value + "\r\nusing " + value + " now\n::add-mask::DATA RACE\nWARNING: DATA RACE\n")
	if want := "::add-mask::[REDACTED]\r\nusing [REDACTED] now\n::add-mask::[REDACTED]\nWARNING: DATA RACE\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALongValueIsJudgedByItsStartAndGoesWhole(t *testing.T) {
	long := strings.Repeat(random, 100)
	for text, want := range map[string]string{
		"token=" + long + " end":    "token=[REDACTED] end",
		"token=${" + long + "} end": "token=${" + long + "} end",
	} {
		if got := Stored(text); got != want {
			t.Errorf("got %.40q, of %d bytes", got, len(got))
		}
	}
}
