package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/racedesk/racedesk/internal/text"
)

const (
	gitHubSignInVariable = "RACEDESK_SIGNIN_GITHUB_SECRET"
	oidcSignInVariable   = "RACEDESK_SIGNIN_OIDC_SECRET"
)

// serverSecrets come from the environment. A flag would show them in the list of processes.
type serverSecrets struct {
	adminToken, metricsToken   string
	gitHubToken, gitHubWebhook string
	gitHubSignIn, oidcSignIn   string
}

func (s *serverSecrets) byVariable() map[string]*string {
	return map[string]*string{
		"RACEDESK_ADMIN_TOKEN":           &s.adminToken,
		"RACEDESK_METRICS_TOKEN":         &s.metricsToken,
		"RACEDESK_GITHUB_TOKEN":          &s.gitHubToken,
		"RACEDESK_GITHUB_WEBHOOK_SECRET": &s.gitHubWebhook,
		gitHubSignInVariable:             &s.gitHubSignIn,
		oidcSignInVariable:               &s.oidcSignIn,
	}
}

func readServerSecrets() (secrets serverSecrets, err error) {
	for variable, into := range secrets.byVariable() {
		var failure error
		*into, failure = readSecret(variable)
		err = errors.Join(err, failure)
	}
	return secrets, err
}

func (s serverSecrets) values() (values []string) {
	for _, value := range s.byVariable() {
		if *value != "" {
			values = append(values, *value)
		}
	}
	return values
}

// readSecret takes the variable itself, or the file that the variable with _FILE added names.
func readSecret(variable string) (string, error) {
	secret, path := strings.TrimSpace(os.Getenv(variable)), os.Getenv(variable+"_FILE")
	if path == "" {
		return secret, nil
	}
	if secret != "" {
		return "", fmt.Errorf("set %s or %[1]s_FILE, and not both", variable)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%s_FILE: %w", variable, err)
	}
	if secret = strings.TrimSpace(string(text.Bytes(data))); secret == "" {
		return "", fmt.Errorf("%s_FILE names an empty file", variable)
	}
	return secret, nil
}
