package triage

import (
	"strings"
	"testing"
)

func TestParseOwners(t *testing.T) {
	for typed, want := range map[string]string{
		"":                              "",
		" @Bob,@bob\u00a0@acme/web ,":   "@Bob @acme/web",
		"dev@example.com @acme/sub/ops": "dev@example.com @acme/sub/ops",
		"@bob, Jane Doe":                `"Jane Doe" is not an owner`,
		"none":                          `"none" is not an owner`,
		"@":                             `"@" is not an owner`,
		"@bob;@ops":                     `"@bob;@ops" is not an owner`,
		"@" + strings.Repeat("b", 999):  "name at most",
	} {
		owners, err := ParseOwners([]string{typed})
		if err != nil && (want == "" || !strings.HasPrefix(err.Error(), want)) || err == nil && strings.Join(owners, " ") != want {
			t.Errorf("%.40q gave %q, %v, want %q", typed, owners, err, want)
		}
	}
}
