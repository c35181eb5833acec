package changemap

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/racedesk/racedesk/parsers/syntax"
)

// maxHeaders bounds the search in a project where every header includes every other.
const maxHeaders = 64

// headersOf reads the project's headers that a file includes, directly or not, innermost first.
// They are looked for in the folders above the file, and in any include or src folder there.
func headersOf(root, name string, file *syntax.File) []*syntax.File {
	var headers []*syntax.File
	seen := map[string]bool{name: true}
	var visit func(name string, file *syntax.File)
	visit = func(name string, file *syntax.File) {
		for i, token := range file.Tokens {
			if token.Directive == 0 || token.Text != "include" || file.Text(i-1) != "#" {
				continue
			}
			var spelled strings.Builder
			for _, part := range file.In(syntax.Span{First: i + 1, Last: file.Directive(i).Last}) {
				spelled.WriteString(part.Text)
			}
			if found, text := findHeader(root, path.Dir(name), strings.Trim(spelled.String(), `"<>`)); found != "" && !seen[found] && len(seen) <= maxHeaders {
				seen[found] = true
				header := syntax.Parse(syntax.C, text)
				visit(found, header)
				headers = append(headers, header)
			}
		}
	}
	visit(name, file)
	return headers
}

func findHeader(root, dir, include string) (string, []byte) {
	for ; ; dir = path.Dir(dir) {
		for _, folder := range []string{"", "include", "src"} {
			name := path.Join(dir, folder, include)
			if !filepath.IsLocal(name) || syntax.LanguageOf(name) != syntax.C {
				continue
			}
			if text, err := os.ReadFile(filepath.Join(root, name)); err == nil {
				return name, text
			}
		}
		if dir == "." {
			return "", nil
		}
	}
}
