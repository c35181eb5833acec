package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/server/signin"
)

type signInOptions struct {
	gitHubClient                     string
	oidcClient, oidcIssuer, oidcName string
}

func (o *signInOptions) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&o.gitHubClient, "signin-github-client", "", "let people sign in with GitHub, through the app with this client `ID`; its secret is in "+gitHubSignInVariable)
	flags.StringVar(&o.oidcIssuer, "signin-oidc-issuer", "", "let people sign in with the OpenID Connect provider at this `URL`")
	flags.StringVar(&o.oidcClient, "signin-oidc-client", "", "the client `ID` at that provider; its secret is in "+oidcSignInVariable)
	flags.StringVar(&o.oidcName, "signin-oidc-name", "", "the `NAME` by which the sign-in page calls that provider, in place of its host")
}

func (o signInOptions) providers(gitHubURL string, secrets serverSecrets) (providers []signin.Provider, err error) {
	if o.gitHubClient != "" {
		client, err := signInClient(o.gitHubClient, secrets.gitHubSignIn, "--signin-github-client", gitHubSignInVariable)
		if err != nil {
			return nil, err
		}
		provider, err := signin.GitHub(gitHubURL, client)
		if err != nil {
			return nil, fmt.Errorf("--github-url: %w", err)
		}
		providers = append(providers, provider)
	}
	if o.oidcIssuer+o.oidcClient+o.oidcName == "" {
		return providers, nil
	}
	if o.oidcIssuer == "" {
		return nil, errors.New("signing in with OpenID Connect needs --signin-oidc-issuer")
	}
	client, err := signInClient(o.oidcClient, secrets.oidcSignIn, "--signin-oidc-client", oidcSignInVariable)
	if err != nil {
		return nil, err
	}
	provider, err := signin.OIDC(o.oidcIssuer, o.oidcName, client)
	if err != nil {
		return nil, fmt.Errorf("--signin-oidc-issuer: %w", err)
	}
	return append(providers, provider), nil
}

func signInClient(id, secret, flag, variable string) (signin.Client, error) {
	if id == "" {
		return signin.Client{}, fmt.Errorf("signing in with that provider needs %s", flag)
	}
	if secret == "" {
		return signin.Client{}, fmt.Errorf("%s needs its secret in %s, or in the file that %[2]s_FILE names", flag, variable)
	}
	return signin.Client{ID: id, Secret: secret}, nil
}
