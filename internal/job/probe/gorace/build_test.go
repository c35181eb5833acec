package gorace

import "testing"

func TestGCFlagsThatUndoRace(t *testing.T) {
	for flags, want := range map[string]string{
		"-N -l":                                 "",
		"all=-race=true":                        "",
		"-N --race=0":                           "own",
		"all=-race=false":                       "own",
		"./store=-race=false":                   "own",
		"example.com/...=-race=false":           "own",
		"example.com/shop/internal=-race=false": "own",
		"example.com/shopping=-race=false":      "others",
		"other.org/...=-race=false":             "others",
		"std=-race=false":                       "others",
	} {
		got := ""
		own, others := build{Module: "example.com/shop", Package: "example.com/shop/store", GCFlags: []string{flags}}.undone()
		if len(own) > 0 {
			got = "own"
		} else if len(others) > 0 {
			got = "others"
		}
		if got != want {
			t.Errorf("-gcflags=%s: got %q, want %q", flags, got, want)
		}
	}
}
