package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/server"
	"github.com/racedesk/racedesk/internal/server/certificate"
	"github.com/racedesk/racedesk/internal/server/demo"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/system/tempdir"
	"github.com/racedesk/racedesk/internal/text/version"
)

type serveOptions struct {
	signIn                  signInOptions
	gitHub                  gitHubOptions
	actionsIssuer           string
	data, listen, publicURL string
	tlsCert, tlsKey         string
	logFormat               string
	keepCleanRuns           days
	demo                    bool
}

func newServeCommand() *cobra.Command {
	var options serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the server and the dashboard",
		Long: "Run the server and the dashboard.\n\n" +
			"The first start prints a sign-in link, and keeps the admin token in the data folder.\n" +
			"RACEDESK_ADMIN_TOKEN, when set, is a valid admin token too, and RACEDESK_METRICS_TOKEN opens /metrics alone.\n" +
			"With _FILE added to its name, the variable of any secret names a file that holds it.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd)
			defer stop()
			// A second signal then ends the program without waiting for uploads.
			context.AfterFunc(ctx, stop)
			return options.serve(ctx, cmd)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.data, "data", defaultDataFolder, "the folder that holds the database and the logs")
	flags.StringVar(&options.listen, "listen", "127.0.0.1:7878", "the address to listen on, as HOST:PORT; port 0 takes a free one")
	flags.StringVar(&options.publicURL, "public-url", "", "the `URL` at which users reach the server, for links and cookies")
	flags.StringVar(&options.tlsCert, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `FILE`, which may be renewed at any time")
	flags.StringVar(&options.tlsKey, "tls-key", "", "the PEM `FILE` with that certificate's private key")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	flags.StringVar(&options.logFormat, "log-format", "text", "text or json")
	flags.StringVar(&options.actionsIssuer, "actions-issuer", server.DefaultActionsIssuer, "the `URL` that issues the OIDC tokens of GitHub Actions jobs")
	flags.Var(&options.keepCleanRuns, "keep-clean-runs", "remove runs that passed with no report, and their logs, at this `AGE`, such as 90d (default: never)")
	flags.BoolVar(&options.demo, "demo", false, "show example data from a throw-away folder")
	options.signIn.addFlags(cmd)
	options.gitHub.addFlags(cmd)
	return cmd
}

// config checks all that can be checked before the data folder is touched.
func (o serveOptions) config(cmd *cobra.Command) (config server.Config, err error) {
	if err := checkPublicURL(o.publicURL); err != nil {
		return config, err
	}
	secrets, err := readServerSecrets()
	if err != nil {
		return config, err
	}
	config = server.Config{
		AdminToken: secrets.adminToken, MetricsToken: secrets.metricsToken, PublicURL: o.publicURL, ActionsIssuer: o.actionsIssuer, Demo: o.demo,
		KeepCleanRuns: time.Duration(o.keepCleanRuns),
	}
	if config.Log, err = newServerLog(cmd.ErrOrStderr(), o.logFormat, secrets.values()); err != nil {
		return config, err
	}
	if config.GitHub, err = o.gitHub.config(secrets); err != nil {
		return config, err
	}
	if config.SignIn, err = o.signIn.providers(o.gitHub.url, secrets); err != nil {
		return config, err
	}
	// With an empty name, as from an unset variable, the server must not fall back on plain HTTP.
	if cmd.Flags().Changed("tls-cert") {
		if config.Certificate, err = certificate.Load(o.tlsCert, o.tlsKey, config.Log); err != nil {
			return config, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
	}
	return config, nil
}

func (o serveOptions) serve(ctx context.Context, cmd *cobra.Command) (err error) {
	config, err := o.config(cmd)
	if err != nil {
		return err
	}
	if o.demo {
		if cmd.Flags().Changed("data") {
			cmd.PrintErrln("racedesk: --demo uses a throw-away folder, and leaves the --data folder alone")
		}
		var remove func()
		if o.data, remove, err = tempdir.New("racedesk-demo-"); err != nil {
			return err
		}
		defer remove()
	}
	paceCollector()
	st, err := store.Open(o.data)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	config.Store = st
	if !cmd.Flags().Changed("data") {
		// The default folder is often inside a clone, and holds the admin token. A full disk must not stop the start.
		_ = os.WriteFile(filepath.Join(o.data, ".gitignore"), []byte("*\n"), 0o600)
	}
	if damage := st.Warning(); damage != nil {
		config.Log.Warn("the database is damaged", "error", damage)
	}
	if migration := st.Migration(); migration != nil {
		config.Log.Info("migrated the database", "from", migration.From, "to", migration.To, "backup", migration.Backup)
	}
	if o.demo {
		if err := demo.Load(ctx, st); err != nil {
			return err
		}
	}
	// Listening comes first, so that a port in use does not use up the first start and its link.
	listener, err := net.Listen("tcp", o.listen)
	if err != nil {
		return fmt.Errorf("%w: choose another address with --listen HOST:PORT", err)
	}
	defer func() { _ = listener.Close() }()
	srv, err := server.New(config)
	if err != nil {
		return err
	}
	if err := o.announce(cmd, srv, listener.Addr().(*net.TCPAddr)); err != nil {
		return err
	}
	config.Log.Info("listening", "address", listener.Addr().String(), "tls", config.Certificate != nil, "version", version.Number)
	return srv.Serve(ctx, listener)
}

func (o serveOptions) announce(cmd *cobra.Command, srv *server.Server, address *net.TCPAddr) error {
	scheme := "http"
	if o.tlsCert != "" {
		scheme = "https"
	}
	local := scheme + "://" + address.String()
	if address.IP.IsUnspecified() {
		local = fmt.Sprintf("%s://localhost:%d", scheme, address.Port)
	}
	text := fmt.Sprintf("racedesk is listening on %s\n", local)
	if srv.FirstStart() {
		path, err := srv.SignInPath()
		if err != nil {
			return err
		}
		link := local + path
		if o.publicURL != "" {
			link = strings.TrimRight(o.publicURL, "/") + path
		}
		text += fmt.Sprintf("Sign in: %s\nThe link works once, and 'racedesk signin' gives another.\n", link)
		if o.demo {
			text = fmt.Sprintf("Open the demo: %s\nIts data is thrown away when you stop it.\n", link)
		}
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "%sThe admin token is in %s\n", text, store.AdminTokenPath(o.data))
	return err
}

func checkPublicURL(text string) error {
	parsed, err := url.Parse(text)
	if text == "" || err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https") &&
		strings.TrimRight(text, "/") == parsed.Scheme+"://"+parsed.Host {
		return nil
	}
	return fmt.Errorf("--public-url must be a URL with no path, such as https://races.example.com, and is %q", text)
}
