package text

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestAByteOrderMarkPicksTheEncoding(t *testing.T) {
	for saved, want := range map[string]string{
		"": "", "a": "a", "\ufeffé": "é", "caf\xe9": "caf\xe9",
		"\xff\xfea\x00\xe9\x00": "aé", "\xfe\xff\x00a\x00\xe9": "aé", "\xff\xfea\x00b": "a\ufffd",
	} {
		read, err := io.ReadAll(Reader(iotest.OneByteReader(strings.NewReader(saved))))
		if got := Bytes([]byte(saved)); err != nil || string(read) != want || string(got) != want {
			t.Errorf("%q: got %q and %q, %v", saved, read, got, err)
		}
	}
}
