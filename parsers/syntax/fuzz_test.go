package syntax

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
)

func FuzzTokensAndFunctionsLieInTheSource(f *testing.F) {
	fuzzing.Run(f, append([]string{"\ufeffvoid f() {}"}, testenv.Sources...), func(t *testing.T, text string) {
		lines := strings.SplitAfter(text, "\n")
		for _, language := range []Language{Go, C, Rust} {
			file := Parse(language, []byte(text))
			for i, token := range file.Tokens {
				if token.Line < 1 || token.EndLine < token.Line || token.EndLine > len(lines) || i > 0 && token.Line < file.Tokens[i-1].EndLine {
					t.Fatalf("language %d: %+v", language, token)
				}
				if line := lines[token.Line-1]; token.Column < 1 || token.Column > len(line) || token.IsWord() && utf8.ValidString(text) && !strings.HasPrefix(line[token.Column-1:], token.Text) {
					t.Fatalf("language %d: %+v is not in %q", language, token, line)
				}
				if file.MatchingBracket(file.MatchingBracket(i)) != i && language != C {
					t.Fatalf("language %d: %+v is not its partner's partner", language, token)
				}
			}
			for _, function := range file.Functions {
				if function.First < 0 || function.First > function.Body || function.Body > function.Last || function.Last >= len(file.Tokens) {
					t.Fatalf("language %d: %+v in %d tokens", language, function, len(file.Tokens))
				}
			}
			for _, span := range slices.Concat(file.Globals, file.Defines()) {
				if span.First < 0 || span.First > span.Last+1 || span.Last >= len(file.Tokens) {
					t.Fatalf("language %d: %+v in %d tokens", language, span, len(file.Tokens))
				}
			}
		}
	})
}
