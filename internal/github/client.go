// Package github is racedesk's adapter to GitHub and GitHub Enterprise Server. Each write looks
// first at what is there, so it is safe to repeat, and sends nothing if nothing has changed.
package github

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v66/github"
)

const (
	publicAPI      = "https://api.github.com"
	requestTimeout = time.Minute
	pageSize       = 100
)

// Config says where GitHub is, and gives either a token or an App's ID and key.
type Config struct {
	// APIURL is empty for github.com. For Enterprise Server it may leave out /api/v3.
	APIURL     string
	Token      string
	AppID      int64
	PrivateKey []byte
}

// Client talks to one GitHub. It is safe for concurrent use.
type Client struct {
	config Config
	base   *url.URL
	// api holds the token, or speaks as the App itself.
	api      *gh.Client
	failures failures

	mutex sync.Mutex
	repos map[string]*Repo
	// guards are one for each installation, as rate limits are.
	guards map[int64]*guard
	userID int64
}

// New checks the configuration, and makes no request.
func New(config Config) (*Client, error) {
	base, err := apiBase(config.APIURL)
	if err != nil {
		return nil, err
	}
	c := &Client{config: config, base: base, repos: map[string]*Repo{}, guards: map[int64]*guard{}}
	switch token := strings.TrimSpace(config.Token); {
	case (token != "") == c.IsApp():
		return nil, errors.New("GitHub needs either a token or an App, and not both")
	case token != "":
		c.api = c.over(newGuard(base, &c.failures)).WithAuthToken(token)
	default:
		app, err := c.appTransport(newGuard(base, &c.failures))
		if err != nil {
			return nil, err
		}
		c.api = c.over(app)
	}
	return c, nil
}

func apiBase(text string) (*url.URL, error) {
	base, err := url.Parse(strings.TrimRight(cmp.Or(text, publicAPI), "/") + "/")
	if err != nil || base.Host == "" || base.User != nil || (base.Scheme != "https" && base.Scheme != "http") {
		return nil, errors.New("GitHub's URL must be like https://github.example.com, with no user or password in it")
	}
	switch {
	case base.Host == "github.com", strings.HasSuffix(base.Host, ".ghe.com") && !strings.HasPrefix(base.Host, "api."):
		base.Host, base.Path = "api."+base.Host, "/"
	case base.Path == "/" && !strings.HasPrefix(base.Host, "api."):
		base.Path = "/api/v3/"
	}
	return base, nil
}

func (c *Client) over(transport http.RoundTripper) *gh.Client {
	api := gh.NewClient(&http.Client{Transport: transport, Timeout: requestTimeout})
	api.BaseURL, api.UserAgent = c.base, "racedesk"
	return api
}

func (c *Client) appTransport(through *guard) (*ghinstallation.AppsTransport, error) {
	app, err := ghinstallation.NewAppsTransport(through, c.config.AppID, c.config.PrivateKey)
	if err != nil {
		return nil, fmt.Errorf("the App's private key is not the PEM file that GitHub gives: %w", err)
	}
	app.BaseURL = strings.TrimSuffix(c.base.String(), "/")
	return app, nil
}

// IsApp reports whether the client signs in as a GitHub App.
func (c *Client) IsApp() bool { return c.config.AppID != 0 }

// WebURL is where people reach this GitHub.
func (c *Client) WebURL() string {
	if c.base.Path == "/" {
		return c.base.Scheme + "://" + strings.TrimPrefix(c.base.Host, "api.")
	}
	return strings.TrimSuffix(c.base.String(), "/api/v3/")
}

// Repo is one repository.
type Repo struct {
	client      *Client
	owner, name string
	api         *gh.Client
	// asApp is nil for a client that has a token.
	asApp *asInstallation
	// checksRefusedAt is guarded by the client's mutex.
	checksRefusedAt time.Time
}

// Repo gives the repository named OWNER/REPO, and makes no request.
func (c *Client) Repo(fullName string) *Repo {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	repo := c.repos[fullName]
	if repo == nil {
		repo = &Repo{client: c}
		repo.owner, repo.name, _ = strings.Cut(fullName, "/")
		repo.api = c.api
		if c.IsApp() {
			repo.asApp = &asInstallation{repo: repo}
			repo.api = c.over(repo.asApp)
		}
		c.repos[fullName] = repo
	}
	return repo
}

// URL is the repository's page.
func (r *Repo) URL() string { return r.client.WebURL() + "/" + r.owner + "/" + r.name }

// all reads the pages of a list to its end.
func all[T any](list func(gh.ListOptions) ([]T, *gh.Response, error)) ([]T, error) {
	var items []T
	for options := (gh.ListOptions{PerPage: pageSize}); ; {
		page, response, err := list(options)
		if err != nil {
			return nil, explain(err)
		}
		if items, options.Page = append(items, page...), response.NextPage; options.Page == 0 {
			return items, nil
		}
	}
}
