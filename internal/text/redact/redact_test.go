package redact

import (
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"slices"
	"strings"
	"testing"
)

// Secrets are put together here, so that no scanner takes this file for a leak.
var (
	random      = strings.Repeat("a1B2c3D4e", 4)
	githubToken = "gh" + "p_" + random
	password    = "hun" + "ter2!"
	keyLine     = strings.Repeat("MIIEv+Q/", 8)
	keyBegin    = "-----BEGIN RSA PRIV" + "ATE KEY-----"
	keyEnd      = "-----END RSA PRIV" + "ATE KEY-----"
)

var secretCases = []struct{ text, want string }{
	{"using " + githubToken + ".", "using [REDACTED]."},
	{"gh" + "s_12_" + random + ".a-b." + random + " ok", "[REDACTED] ok"},
	{"\x1b[31m" + githubToken + "\x1b[0m", "\x1b[31m[REDACTED]\x1b[0m"},
	{"id AK" + "IA" + strings.Repeat("Q7", 8), "id [REDACTED]"},
	{"jwt ey" + "J" + random + "." + random + "." + random, "jwt [REDACTED]"},
	{"dial postgres://app:" + password + "@db.example.com:5432/shop", "dial postgres://app:[REDACTED]@db.example.com:5432/shop"},
	{"https://u:" + random + "@example.com/x", "https://u:[REDACTED]@example.com/x"},
	{"https://u:pass" + "word@example.com/x", "https://u:[REDACTED]@example.com/x"},
	{"http://localhost:80?to=jo@example.com", "http://localhost:80?to=[REDACTED]"},
	{"redis://:p@" + password + "@cache/0", "redis://:[REDACTED]@cache/0"},
	{"https://" + random + "@example.com/x.git", "https://[REDACTED]@example.com/x.git"},
	{"app:" + password + "@tcp(db:3306)/shop", "app:[REDACTED]@tcp(db:3306)/shop"},
	{"GET /x?a=1&access_token=" + random + "&b=2", "GET /x?a=1&access_token=[REDACTED]&b=2"},
	{"Authorization: Bearer " + random, "Authorization: Bearer [REDACTED]"},
	{"curl -H 'authorization: basic YTpi' x", "curl -H 'authorization: basic [REDACTED]' x"},
	{"map[Authorization:[Bearer " + random + "] Host:[x]]", "map[Authorization:[Bearer [REDACTED]] Host:[x]]"},
	{"Cookie: a=1; session=" + random, "Cookie: [REDACTED]"},
	{"X-Api-Key: " + random, "X-Api-Key: [REDACTED]"},
	{"export DB_PASSWORD=" + password + " next", "export DB_PASSWORD=[REDACTED] next"},
	{`password = "two ` + password + `" next`, `password = "[REDACTED]" next`},
	{"{User:app Password:" + password + "}", "{User:app Password:[REDACTED]}"},
	{`got {"user":"app","password":"` + password + `","n":1}`, `got {"user":"app","password":"[REDACTED]","n":1}`},
	{"login --password " + password + " --user x", "login --password [REDACTED] --user x"},
	{"curl -u app:" + password + " x", "curl -u app:[REDACTED] x"},
	{"<password>" + password + "</password>", "<password>[REDACTED]</password>"},
	{"Author: <first.last+ci@mail.example.com>.", "Author: <[REDACTED]>."},
	{"      /home/jdoe/shop/auth/token.go:12 +0x44", "      /home/user/shop/auth/token.go:12 +0x44"},
	{"PWD=/Users/j.doe", "PWD=/Users/user"},
	{`C:\Users\new tester\src\ring.cc:4`, `C:\Users\user\src\ring.cc:4`},
	{"C:/Users/jdoe/x.go:4 file:///home/jdoe/x -I/home/jdoe/inc", "C:/Users/user/x.go:4 file:///home/user/x -I/home/user/inc"},
	{
		"10:01 " + keyBegin + "\n10:02 " + keyLine + "\n10:03 other output\n10:04 " + keyLine + "\n10:05 AbCdEfGh\n10:06 " + keyEnd + "\n" + keyLine,
		"10:01 " + keyBegin + "\n10:02 [REDACTED]\n10:03 other output\n10:04 [REDACTED]\n10:05 [REDACTED]\n10:06 " + keyEnd + "\n" + keyLine,
	},
	{keyBegin + `\n` + keyLine + `\nAb==\n` + keyEnd, keyBegin + `\n[REDACTED]\n[REDACTED]\n` + keyEnd},
	{
		keyBegin + "\n" + keyLine + "\n==================\nWARNING: DATA RACE\nFAIL",
		keyBegin + "\n[REDACTED]\n==================\nWARNING: DATA RACE\nFAIL",
	},
}

var harmlessLines = []string{
	"      /go/pkg/mod/example.com/shop@v1.4.2/x.go:12 +0x1c",
	"example.com/shop@v0.0.0-20260101-abcdef.dirty",
	"    write: thread #1 @ src/lib.rs:21:20",
	"    #0 memcpy@GLIBC_2.14 <null> (libc.so.6+0x1)",
	"      /src/auth/token.go:12 +0x44",
	"    password_test.go:31: got 1, want 2",
	"TestPassword: failed after 3 attempts",
	"--- FAIL: TestLogin/password=short1,to=a@example.com (0.00s)",
	"test auth::token::refresh_secret ... ok",
	"    #1 auth::Token::operator=(auth::Token const&) /src/token.cc:9:3 (app+0x12)",
	"    #2 Session.login(password:completion:) Session.swift:4 (App:arm64+0x1)",
	"    #3 <dyn Parser<Token = Lexeme32>>::next src/lib.rs:4 (app+0x1)",
	"      /src/shop/internal/home/page/view.go:7 /home/main.go:3",
	"syntax error: unexpected token: EOF",
	"invalid password: too short",
	"GITHUB_TOKEN=*** password=$DB_PASSWORD secret: <nil> token=",
	"git@example.com:acme/shop.git icon@2x.png /work/job@tmp.dir/x.go",
	"npm_config_registry_with_a_long_name task-" + strings.Repeat("a", 40),
	`{"token":12345678901,"Test":"TestSecret"}`,
	"http://localhost:8080/a@b",
}

func TestSecretsGoAndTheRestStays(t *testing.T) {
	cases := slices.Clone(secretCases)
	for _, line := range harmlessLines {
		cases = append(cases, struct{ text, want string }{line, line})
	}
	var r *Redactor
	for _, c := range cases {
		if got := r.String(c.text); got != c.want {
			t.Errorf("redact %q\n got %q\nwant %q", c.text, got, c.want)
		}
		if again := r.String(c.want); again != c.want {
			t.Errorf("a second pass changes %q to %q", c.want, again)
		}
		for name, wrap := range wrappers {
			if got, want := r.String(wrap(c.text)), wrap(c.want); got != want && !strings.Contains(c.text, "\x1b") {
				t.Errorf("in %s\n got %s\nwant %s", name, got, want)
			}
		}
	}
}

var wrappers = map[string]func(string) string{
	"JSON events":  asEvents,
	"nested JSON":  func(text string) string { return asJSON("log", asEvents(text)) },
	"one JSON log": func(text string) string { return asJSON("message", text+"\n") },
	"XML": func(text string) string {
		var escaped strings.Builder
		_ = xml.EscapeText(&escaped, []byte(text))
		return `<failure message="Failed">` + escaped.String() + "</failure>\n"
	},
}

func asJSON(name, text string) string {
	quoted, _ := json.Marshal(text)
	return `{"Action":"output","` + name + `":` + string(quoted) + "}\n"
}

func asEvents(text string) string {
	var events strings.Builder
	for line := range strings.Lines(text + "\n") {
		events.WriteString(asJSON("Output", line))
	}
	return events.String()
}

func TestSecretCutInTwoByGoTestJSON(t *testing.T) {
	line := strings.Repeat("x ", 505) + githubToken + " end\n"
	got := (*Redactor)(nil).String(asJSON("Output", line[:1024]) + asJSON("Output", line[1024:]))
	if want := asJSON("Output", "[REDACTED] end\n"); !strings.HasSuffix(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestProjectPatterns(t *testing.T) {
	r, err := New([]string{`cust-\S+`, `[A-Z]{4,}`, `\d{6,}`}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"for cust-42 and 1234567":                   "for [REDACTED] and [REDACTED]",
		`{"msg":"for cust-42\n","n":12345678}`:      `{"msg":"for [REDACTED]\n","n":12345678}`,
		`<t name="cust-1" id="2">cust-2&#xA;b</t>`:  `<t name="[REDACTED]" id="2">[REDACTED]&#xA;b</t>`,
		`<t>cust-2</t>`:                             `<t>[REDACTED]</t>`,
		"WARNING: DATA RACE":                        "WARNING: DATA RACE",
		"Write at 0x00c000012345 by goroutine 7:\n": "Write at 0x00c000012345 by goroutine 7:\n",
	} {
		if got := r.String(text); got != want || r.String(got) != got {
			t.Errorf("redact %q: got %q, then %q, want %q", text, got, r.String(got), want)
		}
	}
	for _, bad := range []string{"(", ".*"} {
		if _, err := New([]string{bad}, nil); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("pattern %q: got error %v", bad, err)
		}
	}
}

func TestValuesOfSecretVariables(t *testing.T) {
	odd, licence := `p"a<s>s w`+"0rd", strings.Repeat("Zq8w", 3)
	r, err := New(nil, EnvSecrets([]string{
		"DEPLOY_TOKEN=" + random, "DB_PASS=" + odd, "PGPASSWORD=postgres", "SIGNING_KEY=first-line-of-it\nsecond-line-of-it",
		"SSH_AUTH_SOCK=/tmp/agent.1", "PWD=/work/shop", "GIT_AUTHOR_NAME=builder", "USE_AUTH=true", "TLS_KEY=/etc/tls.key",
		`CFLAGS=-g -DLICENSE_KEY=\"` + licence + `\" -DKEY_SIZE=4096 -DVENDOR=\"northwind\" -DKEY_COMPARE=compare_keys`,
		`CPPFLAGS=-D SITE_KEY='"abcd efgh ijkl"'`,
	}))
	if err != nil {
		t.Fatal(err)
	}
	kept := "#0 compare_keys map.c:12 4096 northwind /tmp/agent.1 /work/shop builder true /etc/tls.key shop/postgres.(*DB).Get() postgres/db.go:3"
	for text, want := range map[string]string{
		"x" + random + "y": "x[REDACTED]y",
		base64.StdEncoding.EncodeToString([]byte(random)): "[REDACTED]",
		asJSON("Output", odd):                             asJSON("Output", placeholder),
		wrappers["XML"](odd):                              wrappers["XML"](placeholder),
		"a second-line-of-it":                             "a [REDACTED]",
		"signing in with postgres.":                       "signing in with [REDACTED].",
		"cc -DLICENSE_KEY=" + licence:                     "cc -DLICENSE_KEY=[REDACTED]",
		"a abcd efgh ijkl":                                "a [REDACTED]",
		kept:                                              kept,
	} {
		if got := r.String(text); got != want {
			t.Errorf("redact %q: got %q, want %q", text, got, want)
		}
	}
}

func TestArgs(t *testing.T) {
	got := (*Redactor)(nil).Args([]string{"./it", "-db-password", "abc", "-run", "TestToken", "--token=" + random, "x"})
	want := []string{"./it", "-db-password", placeholder, "-run", "TestToken", "--token=" + placeholder, "x"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
