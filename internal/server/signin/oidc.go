package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/racedesk/racedesk/internal/service/accounts"
	"github.com/racedesk/racedesk/internal/store"
)

type openID struct {
	client        Client
	issuer, label string
	// discovered is nil until the provider has answered once.
	discovered atomic.Pointer[oidc.Provider]
}

// OIDC signs people in with an OpenID Connect provider. Without a label, it goes by its host.
func OIDC(issuer, label string, client Client) (Provider, error) {
	address, err := parseAddress(issuer)
	if err != nil {
		return nil, err
	}
	return &openID{client: client, issuer: issuer, label: cmp.Or(label, address.Hostname())}, nil
}

func (*openID) Kind() string    { return "oidc" }
func (o *openID) Label() string { return o.label }

func (o *openID) discover(ctx context.Context, attempt Attempt) (*oidc.Provider, *oauth2.Config, error) {
	provider := o.discovered.Load()
	if provider == nil {
		var err error
		if provider, err = oidc.NewProvider(withClient(ctx), o.issuer); err != nil {
			return nil, nil, err
		}
		o.discovered.Store(provider)
	}
	scopes := []string{oidc.ScopeOpenID, "email"}
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	// Some providers refuse a sign-in that asks for a scope that they do not know.
	if provider.Claims(&offered) == nil && slices.Contains(offered.Scopes, "groups") {
		scopes = append(scopes, "groups")
	}
	return provider, o.client.config(provider.Endpoint(), attempt, scopes...), nil
}

func (o *openID) Start(ctx context.Context, attempt Attempt) (string, error) {
	_, config, err := o.discover(ctx, attempt)
	if err != nil {
		return "", err
	}
	return config.AuthCodeURL(attempt.State, oidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier)), nil
}

func (o *openID) Finish(ctx context.Context, attempt Attempt, code string) (store.Person, error) {
	provider, config, err := o.discover(ctx, attempt)
	if err != nil {
		return store.Person{}, err
	}
	ctx = withClient(ctx)
	token, err := config.Exchange(ctx, code, oauth2.VerifierOption(attempt.Verifier))
	if err != nil {
		return store.Person{}, err
	}
	signed, _ := token.Extra("id_token").(string)
	identity, err := provider.Verifier(&oidc.Config{ClientID: o.client.ID}).Verify(ctx, signed)
	if err != nil {
		return store.Person{}, fmt.Errorf("the ID token: %w", err)
	}
	if identity.Nonce != attempt.Nonce || identity.Subject == "" {
		return store.Person{}, errors.New("the ID token has no subject, or the nonce of another sign-in")
	}
	said, err := profileOf(ctx, provider, identity, token)
	person := store.Person{Provider: o.Kind(), Issuer: o.issuer, Subject: identity.Subject, Teams: said.teams()}
	if said.verified() && accounts.IsEmail(said.Email) {
		person.Emails = []string{said.Email}
	}
	return person, err
}

// profile holds the claims that describe a person. Providers differ in the types of two of them.
type profile struct {
	Email    string `json:"email"`
	Verified any    `json:"email_verified"`
	Groups   any    `json:"groups"`
}

func (p profile) verified() bool { return p.Verified == true || p.Verified == "true" }

// teams writes groups as CODEOWNERS does. Keycloak gives "/org/team", and Dex "org:team".
func (p profile) teams() (teams []string) {
	groups, several := p.Groups.([]any)
	if !several {
		groups = []any{p.Groups}
	}
	for _, group := range groups {
		if name, _ := group.(string); name != "" {
			teams = append(teams, "@"+strings.ReplaceAll(strings.TrimLeft(name, "/@"), ":", "/"))
		}
	}
	return teams
}

// profileOf turns to the user info when the ID token has no verified email, as the standard allows.
func profileOf(ctx context.Context, provider *oidc.Provider, identity *oidc.IDToken, token *oauth2.Token) (said profile, err error) {
	if err := identity.Claims(&said); err != nil || said.Email != "" && said.Verified != nil || provider.UserInfoEndpoint() == "" {
		return said, err
	}
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil {
		return said, fmt.Errorf("the user info: %w", err)
	}
	if info.Subject != identity.Subject {
		return said, errors.New("the user info is about another subject than the ID token")
	}
	// An email and its verification must come from one place.
	said.Email, said.Verified = "", nil
	err = info.Claims(&said)
	return said, err
}
