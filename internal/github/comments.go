package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v66/github"
)

const (
	// Marker starts racedesk's comment on a pull request.
	Marker = "<!-- racedesk -->\n"
	// These are below each of GitHub's limits, whether it counts characters or bytes.
	maxBody    = 60_000
	maxComment = 65_000
)

// Comment is one of racedesk's comments. Its body is without the marker.
type Comment struct {
	ID   int64
	Body string
}

// clip cuts a text to a number of bytes, between two characters.
func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size-len("…")], "") + "…"
}

// self gives the ID of the user whose name the client's comments and issues carry.
func (r *Repo) self(ctx context.Context) (int64, error) {
	c := r.client
	c.mutex.Lock()
	id := c.userID
	c.mutex.Unlock()
	if id != 0 {
		return id, nil
	}
	login := ""
	if c.IsApp() {
		app, _, err := c.api.Apps.Get(ctx, "")
		if err != nil {
			return 0, explain(err)
		}
		login = app.GetSlug() + "[bot]"
	}
	user, _, err := r.api.Users.Get(ctx, login)
	if login == "" && IsForbidden(err) {
		user, err = r.viewer(ctx)
	}
	if err != nil {
		return 0, explain(err)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.userID = user.GetID()
	return c.userID, nil
}

// viewer asks by GraphQL, since an App's token, as GITHUB_TOKEN is one, may not ask the REST API who it is.
// With no answer it guesses at GITHUB_TOKEN, and the first comment shows whether that was right.
func (r *Repo) viewer(ctx context.Context) (*gh.User, error) {
	var answer struct {
		Data struct{ Viewer struct{ DatabaseID int64 } }
	}
	// Enterprise Server has /api/graphql beside /api/v3.
	request, err := r.api.NewRequest(http.MethodPost, "../graphql", map[string]string{"query": "{viewer{databaseId}}"})
	if err == nil {
		_, err = r.api.Do(ctx, request, &answer)
	}
	if id := answer.Data.Viewer.DatabaseID; err == nil && id != 0 {
		return &gh.User{ID: &id}, nil
	}
	user, _, err := r.api.Users.Get(ctx, actionsBot)
	return user, err
}

// OwnComments lists racedesk's comments on a pull request, oldest first. Anyone can paste the
// marker, so the author must match too.
func (r *Repo) OwnComments(ctx context.Context, pull int) ([]Comment, error) {
	self, err := r.self(ctx)
	if err != nil {
		return nil, err
	}
	return r.commentsBy(ctx, pull, func(author *gh.User) bool { return author.GetID() == self })
}

func (r *Repo) commentsBy(ctx context.Context, pull int, isOwn func(author *gh.User) bool) ([]Comment, error) {
	comments, err := all(func(page gh.ListOptions) ([]*gh.IssueComment, *gh.Response, error) {
		return r.api.Issues.ListComments(ctx, r.owner, r.name, pull, &gh.IssueListCommentsOptions{ListOptions: page})
	})
	var own []Comment
	for _, comment := range comments {
		if body, marked := strings.CutPrefix(comment.GetBody(), strings.TrimSpace(Marker)); marked && isOwn(comment.GetUser()) {
			own = append(own, Comment{comment.GetID(), strings.TrimSpace(body)})
		}
	}
	return own, err
}

// Comment reads a comment by its ID, and gives the zero Comment for one that was deleted.
func (r *Repo) Comment(ctx context.Context, id int64) (Comment, error) {
	comment, _, err := r.api.Issues.GetComment(ctx, r.owner, r.name, id)
	if IsNotFound(err) {
		return Comment{}, nil
	}
	return Comment{comment.GetID(), strings.TrimSpace(strings.TrimPrefix(comment.GetBody(), Marker))}, explain(err)
}

// UpsertComment makes racedesk's one comment on a pull request say body, and returns its ID.
// known is the ID that it last returned, or 0.
func (r *Repo) UpsertComment(ctx context.Context, pull int, known int64, body string) (int64, error) {
	current, err := r.findComment(ctx, pull, known)
	if err != nil {
		return 0, err
	}
	comment, err := r.putComment(ctx, pull, current, body)
	if err != nil || current.ID != 0 || !r.client.correctSelf(comment.GetUser().GetID()) {
		return cmp.Or(current.ID, comment.GetID()), err
	}
	// The search went by the wrong author, and may have missed an earlier comment.
	first, err := r.findComment(ctx, pull, 0)
	if err != nil || first.ID == 0 || first.ID == comment.GetID() {
		return comment.GetID(), err
	}
	if err := r.DeleteComment(ctx, comment.GetID()); err != nil {
		return 0, err
	}
	return r.UpsertComment(ctx, pull, first.ID, body)
}

// PutComment makes a comment that was just read say body. For the zero Comment it adds one.
func (r *Repo) PutComment(ctx context.Context, pull int, current Comment, body string) error {
	_, err := r.putComment(ctx, pull, current, body)
	return err
}

func (r *Repo) putComment(ctx context.Context, pull int, current Comment, body string) (written *gh.IssueComment, err error) {
	body = strings.TrimSpace(body)
	comment := &gh.IssueComment{Body: new(Marker + body)}
	switch size := len(*comment.Body); {
	case size > maxComment:
		return nil, fmt.Errorf("the comment has %d bytes, and may have %d", size, maxComment)
	case current.ID == 0:
		written, _, err = r.api.Issues.CreateComment(ctx, r.owner, r.name, pull, comment)
	case current.Body != body:
		written, _, err = r.api.Issues.EditComment(ctx, r.owner, r.name, current.ID, comment)
	}
	return written, explain(err)
}

// correctSelf takes the author of what the client has written, and reports whether self had guessed another.
func (c *Client) correctSelf(author int64) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if author == 0 || author == c.userID {
		return false
	}
	c.userID = author
	return true
}

func (r *Repo) findComment(ctx context.Context, pull int, known int64) (Comment, error) {
	if known != 0 {
		if comment, err := r.Comment(ctx, known); err != nil || comment.ID != 0 {
			return comment, err
		}
	}
	own, err := r.OwnComments(ctx, pull)
	if len(own) == 0 {
		return Comment{}, err
	}
	return own[0], nil
}

// DeleteComment removes one of OwnComments. One that is gone already is no error.
func (r *Repo) DeleteComment(ctx context.Context, id int64) error {
	if _, err := r.api.Issues.DeleteComment(ctx, r.owner, r.name, id); !IsNotFound(err) {
		return explain(err)
	}
	return nil
}
