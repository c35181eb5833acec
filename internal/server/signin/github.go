package signin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-github/v66/github"
	"golang.org/x/oauth2"

	"github.com/racedesk/racedesk/internal/service/accounts"
	"github.com/racedesk/racedesk/internal/store"
)

// maxPages bounds the requests of one sign-in, at a hundred emails or teams a page.
const maxPages = 10

type gitHub struct {
	client Client
	site   string
	api    *url.URL
}

// GitHub signs people in at site, which is https://github.com or an enterprise's own address.
func GitHub(site string, client Client) (Provider, error) {
	address, err := parseAddress(site)
	if err != nil {
		return nil, err
	}
	if strings.Trim(address.Path, "/") != "" {
		return nil, fmt.Errorf("%q has a path: give the address of the site, such as https://github.example.com", site)
	}
	host := strings.ToLower(address.Host)
	api := &url.URL{Scheme: address.Scheme, Host: host, Path: "/api/v3/"}
	if host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		api.Host, api.Path = "api."+host, "/"
	}
	return gitHub{client: client, site: address.Scheme + "://" + host, api: api}, nil
}

func (gitHub) Kind() string  { return "github" }
func (gitHub) Label() string { return "GitHub" }

func (g gitHub) config(attempt Attempt) *oauth2.Config {
	return g.client.config(oauth2.Endpoint{
		AuthURL: g.site + "/login/oauth/authorize", TokenURL: g.site + "/login/oauth/access_token", AuthStyle: oauth2.AuthStyleInParams,
	}, attempt, "user:email", "read:org")
}

func (g gitHub) Start(_ context.Context, attempt Attempt) (string, error) {
	return g.config(attempt).AuthCodeURL(attempt.State, oauth2.S256ChallengeOption(attempt.Verifier)), nil
}

func (g gitHub) Finish(ctx context.Context, attempt Attempt, code string) (store.Person, error) {
	token, err := g.config(attempt).Exchange(withClient(ctx), code, oauth2.VerifierOption(attempt.Verifier))
	if err != nil {
		return store.Person{}, err
	}
	api := github.NewClient(&http.Client{Timeout: httpClient.Timeout}).WithAuthToken(token.AccessToken)
	api.BaseURL = g.api
	user, _, err := api.Users.Get(ctx, "")
	if err != nil {
		return store.Person{}, err
	}
	if user.GetID() == 0 || user.GetLogin() == "" {
		return store.Person{}, errors.New("the user has no id or no login")
	}
	person := store.Person{Provider: g.Kind(), Issuer: g.site, Subject: strconv.FormatInt(user.GetID(), 10), Login: "@" + user.GetLogin()}
	emails, emailsErr := listIfAllowed(ctx, api.Users.ListEmails)
	for _, email := range emails {
		switch {
		case !email.GetVerified() || !accounts.IsEmail(email.GetEmail()):
		case email.GetPrimary():
			person.Emails = slices.Insert(person.Emails, 0, email.GetEmail())
		default:
			person.Emails = append(person.Emails, email.GetEmail())
		}
	}
	teams, teamsErr := listIfAllowed(ctx, api.Teams.ListUserTeams)
	for _, team := range teams {
		person.Teams = append(person.Teams, "@"+team.GetOrganization().GetLogin()+"/"+team.GetSlug())
	}
	return person, errors.Join(emailsErr, teamsErr)
}

// listIfAllowed takes a refusal as an empty list, because a GitHub App may lack the permission
// for emails or teams, and its users can sign in all the same.
func listIfAllowed[T any](ctx context.Context, list func(context.Context, *github.ListOptions) ([]T, *github.Response, error)) ([]T, error) {
	var all []T
	for page := 1; page != 0 && page <= maxPages; {
		items, response, err := list(ctx, &github.ListOptions{Page: page, PerPage: 100})
		if refused, ok := errors.AsType[*github.ErrorResponse](err); ok &&
			(refused.Response.StatusCode == http.StatusForbidden || refused.Response.StatusCode == http.StatusNotFound) {
			break
		}
		if err != nil {
			return nil, err
		}
		all, page = append(all, items...), response.NextPage
	}
	return all, nil
}
