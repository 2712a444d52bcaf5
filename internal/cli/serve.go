package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn/icebergrest"
)

const (
	tokenVariable = "TARN_SERVE_TOKEN"

	maxHeaderBytes = 64 << 10
	headerTimeout  = 10 * time.Second
	bodyTimeout    = 30 * time.Second // to read a request, and to write an answer
	idleTimeout    = 2 * time.Minute
	shutdownGrace  = 10 * time.Second
)

type serveFlags struct {
	listen, tokenFile, certFile, keyFile string
	timeout                              time.Duration
}

func (a *app) serveCommand() *cobra.Command {
	f := serveFlags{timeout: 5 * time.Minute}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the warehouse as a read-only Iceberg REST catalog",
		Long: `Serve the warehouse as a read-only Iceberg REST catalog, until Ctrl-C or SIGTERM.

Loading a table brings its Iceberg view up to date, and never changes a row.
Clients read the table's files themselves, with credentials of their own.

Any address but loopback needs a bearer token, from --token-file or else from
$` + tokenVariable + `.`,
		Example: `  tarn serve
  tarn serve --listen :8181 --token-file token --tls-cert cert.pem --tls-key key.pem`,
		Args: arguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8181", "listen on `HOST:PORT`; port 0 picks a free one")
	flags.StringVar(&f.tokenFile, "token-file", "", "require the bearer token that is in `FILE`")
	flags.StringVar(&f.certFile, "tls-cert", "", "serve HTTPS with the certificate chain in the PEM `FILE`")
	flags.StringVar(&f.keyFile, "tls-key", "", "the PEM `FILE` of the certificate's private key")
	flags.Var((*duration)(&f.timeout), "timeout", "give up on a request after this `DURATION`")
	return cmd
}

// token returns "" if none is asked for. An empty one is refused, as it would open the catalog.
func (f serveFlags) token() (string, error) {
	source := tokenVariable
	token, given := os.LookupEnv(tokenVariable)
	if f.tokenFile != "" {
		data, err := os.ReadFile(f.tokenFile)
		if err != nil {
			return "", usagef("--token-file: %v", err)
		}
		source, token, given = f.tokenFile, string(data), true
	}
	switch token = strings.TrimSpace(token); {
	case given && token == "":
		return "", usagef("the token in %s is empty", source)
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", usagef("the token in %s must be one word of ASCII", source)
	}
	return token, nil
}

func (f serveFlags) address(hasToken bool) (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", f.listen)
	if err != nil {
		return nil, usagef("--listen: %v; want HOST:PORT, as in 127.0.0.1:8181", err)
	}
	if !address.IP.IsLoopback() && !hasToken {
		return nil, usagef("--listen %s is open to other machines, so it needs a token: set %s or give --token-file", f.listen, tokenVariable)
	}
	return address, nil
}

// tlsConfig returns nil for plain HTTP.
func (f serveFlags) tlsConfig() (*tls.Config, error) {
	if f.certFile == "" && f.keyFile == "" {
		return nil, nil
	}
	if f.certFile == "" || f.keyFile == "" {
		return nil, usagef("--tls-cert and --tls-key go together")
	}
	certificate, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
	if err != nil {
		return nil, usagef("--tls-cert and --tls-key: %v", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}}, nil
}

// url keeps a host's name where a certificate may be made out to it.
func (f serveFlags) url(bound *net.TCPAddr) string {
	scheme, host := "http://", bound.IP.String()
	if f.certFile != "" {
		scheme = "https://"
	}
	if name, err := os.Hostname(); err == nil && bound.IP.IsUnspecified() {
		host = name
	} else if name, _, err := net.SplitHostPort(f.listen); err == nil && name != "" && f.certFile != "" {
		host = name
	}
	return scheme + net.JoinHostPort(host, strconv.Itoa(bound.Port))
}

type serveResult struct {
	URL string `json:"url"`
}

func (r serveResult) String() string { return "Serving an Iceberg REST catalog at " + r.URL }

func (a *app) serve(ctx context.Context, f serveFlags) error {
	token, err := f.token()
	if err != nil {
		return err
	}
	address, err := f.address(token != "")
	if err != nil {
		return err
	}
	secure, err := f.tlsConfig()
	if err != nil {
		return err
	}
	cat, err := a.catalog(ctx)
	if err != nil {
		return err
	}
	// A wrong bucket or credential is better found now than by the first client.
	if _, err := cat.List(ctx, ""); err != nil {
		return err
	}
	if a.warehouseMissing() {
		a.warnf("there is no warehouse at %s yet; name one with --warehouse", a.warehouseDir())
	}
	if secure == nil && !address.IP.IsLoopback() {
		a.warnf("without --tls-cert, the token crosses the network in the clear")
	}

	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // a server that ran has closed it
	if err := a.report(func() (result, error) { return serveResult{f.url(listener.Addr().(*net.TCPAddr))}, nil }); err != nil {
		return err
	}
	log := slog.NewTextHandler(a.stderr, nil)
	server := newServer(icebergrest.NewHandler(cat, &icebergrest.Options{Token: token, Logger: slog.New(log)}), f.timeout)
	server.TLSConfig, server.ErrorLog = secure, slog.NewLogLogger(log, slog.LevelWarn)
	return serveUntil(ctx, server, listener, shutdownGrace)
}

func newServer(handler http.Handler, timeout time.Duration) *http.Server {
	return &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeout(r.Context(), timeout)
			defer cancel()
			handler.ServeHTTP(w, r.WithContext(ctx))
		}),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       bodyTimeout,
		WriteTimeout:      timeout + bodyTimeout,
		IdleTimeout:       idleTimeout,
	}
}

// serveUntil serves until ctx ends. Requests under way then get the grace to finish, and once
// cancelled some more time to remove their files.
func serveUntil(ctx context.Context, server *http.Server, listener net.Listener, grace time.Duration) error {
	requests, cancelRequests := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelRequests()
	server.BaseContext = func(net.Listener) context.Context { return requests }
	failed := make(chan error, 1)
	go func() {
		if server.TLSConfig != nil {
			failed <- server.ServeTLS(listener, "", "")
		} else {
			failed <- server.Serve(listener)
		}
	}()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	defer time.AfterFunc(grace, cancelRequests).Stop()
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace+shutdownGrace)
	defer cancel()
	if server.Shutdown(patience) != nil {
		return server.Close()
	}
	return nil
}
