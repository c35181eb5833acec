package owners

import (
	"context"
	"os"
	"path/filepath"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/suppressions"
)

// Suggest gives each rule that was read from the file at path its age, by git blame, and a suggested
// owner if it has none: the owner of the code that its pattern names, or else whoever wrote its
// line, or else the owner of the file. Outside a repository it changes nothing.
func Suggest(ctx context.Context, path string, rules []suppressions.Rule) {
	repo, name := locate(ctx, path)
	if repo == nil {
		return
	}
	// Suggestions are a help and no more, so whatever cannot be read is done without.
	text, _ := Find(os.DirFS(repo.Root))
	files, _ := repo.Files(ctx)
	blame, _ := repo.Blame(ctx, name)
	codeowners := Parse(text)
	for i := range rules {
		rule := &rules[i]
		author := blame[rule.Line]
		if rule.CreatedAt.IsZero() {
			rule.CreatedAt = author.At
		}
		if rule.Owner != "" || rule.SuggestedOwner != "" {
			continue
		}
		for _, guess := range []string{codeowners.ofPattern(rule.Pattern, files), handle(author), codeowners.Owner(name)} {
			if guess != "" {
				rule.SuggestedOwner = guess
				break
			}
		}
	}
}

func locate(ctx context.Context, path string) (*git.Repo, string) {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return nil, ""
	}
	repo, err := git.Open(ctx, filepath.Dir(path))
	if err != nil {
		return nil, ""
	}
	name, err := filepath.Rel(repo.Root, path)
	if err != nil {
		return nil, ""
	}
	return repo, filepath.ToSlash(name)
}

// ofPattern gives the owners of the files that a pattern matches, if all have the same.
func (c Codeowners) ofPattern(text string, files []string) string {
	pattern, err := suppressions.ParsePattern(text)
	if err != nil {
		return ""
	}
	found := ""
	for _, file := range files {
		if !pattern.MatchesName("/" + file) {
			continue
		}
		owners := c.Owner(file)
		if owners == "" || (found != "" && owners != found) {
			return ""
		}
		found = owners
	}
	return found
}

var noReply = lazyregexp.New(`^(?:\d+\+)?([\w-]+)@users\.noreply\.github\.com$`)

// handle names an author without an email address, which racedesk does not store.
func handle(author git.Author) string {
	if m := noReply.FindStringSubmatch(author.Email); m != nil {
		return "@" + m[1]
	}
	return author.Name
}
