package github

import gh "github.com/google/go-github/v66/github"

// API gives the client beneath, with the repository's owner and name. It keeps to the rate limits too.
func (r *Repo) API() (api *gh.Client, owner, name string) { return r.api, r.owner, r.name }
