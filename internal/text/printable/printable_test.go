package printable

import "testing"

func TestLogTextCannotAct(t *testing.T) {
	for input, want := range map[string]string{
		"std::vector\tpush":       "std::vector\tpush",
		"a\n  ::error::x":         "a\n  : :error::x",
		"see ##[error]x":          "see ## [error]x",
		"\x1b[2Jgone\r":           "\ufffd[2Jgone\ufffd",
		"right\u202eto left\x9b1": "right\ufffdto left\ufffd1",
	} {
		if got := Text(input); got != want {
			t.Errorf("Text(%q) = %q, want %q", input, got, want)
		}
	}
	if got := Line("a\nb"); got != "a\ufffdb" {
		t.Errorf("Line kept a newline: %q", got)
	}
}
