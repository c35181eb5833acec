package client

import (
	"context"
	"net/http"
	"time"

	"github.com/racedesk/racedesk/triage"
)

// Member is a person's role in a project. With InvitedUntil, it waits for their sign-in.
type Member struct {
	ID           triage.ID `json:"id"`
	Name         string    `json:"name"`
	Role         string    `json:"role"`
	InvitedUntil time.Time `json:"invited_until"`
	GrantedBy    string    `json:"granted_by"`
}

// Grant gives someone a role in a project, in place of the one that they had.
func (c *Client) Grant(ctx context.Context, project, name, role string) (member Member, err error) {
	err = c.call(ctx, http.MethodPost, "/members", inProject(project), map[string]string{"name": name, "role": role}, &member)
	return member, err
}

// Members lists a project's members and invitations.
func (c *Client) Members(ctx context.Context, project string) ([]Member, error) {
	return listAll[Member](ctx, c, "/members", inProject(project))
}

// RemoveMember takes a role away at once.
func (c *Client) RemoveMember(ctx context.Context, project string, id triage.ID) error {
	return c.call(ctx, http.MethodDelete, "/members/"+id.String(), inProject(project), nil, nil)
}
