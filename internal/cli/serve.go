package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/server"
	"github.com/ordo/ordo/internal/server/metrics"
)

type serveFlags struct {
	listen, certFile, keyFile string
	requestTimeout            time.Duration
	maxWaiting                int
}

func (a *app) serve() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Offer numbers and locks over HTTP, with a console",
		Long: `Offer numbers and locks over HTTP, with a console at / and a description at /openapi.json.

It prints its URL once it is ready. To listen on any address but loopback, define tokens in
the config file. With --redis and a shared --ledger, any number of instances can run at once.`,
		Example: `  ordo serve
  curl -X POST localhost:8080/v1/sequences/order/next

  ordo serve --listen :8080 --config ordo.yaml --redis redis://cache --ledger postgres://ordo@db/ordo`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.runServer(cmd, f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8080", "`ADDR` to listen on, as HOST:PORT")
	flags.StringVar(&f.certFile, "tls-cert", "", "PEM `FILE` with the certificate chain, to serve HTTPS")
	flags.StringVar(&f.keyFile, "tls-key", "", "PEM `FILE` with the certificate's key")
	flags.DurationVar(&f.requestTimeout, "request-timeout", 5*time.Second, "how long a request waits for the stores before it gets a 503")
	flags.IntVar(&f.maxWaiting, "max-waiting", 1000, "the most requests that may wait for locks at once")
	return cmd
}

func (a *app) runServer(cmd *cobra.Command, f serveFlags) error {
	if f.requestTimeout <= 0 || f.maxWaiting <= 0 {
		return errs.Invalid("--request-timeout and --max-waiting must be above zero")
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once

	measures := metrics.New()
	session, err := a.open(ctx, forNumbers, ordo.Config{Observe: measures.Observe})
	if err != nil {
		return err
	}
	defer session.Close()
	tokens, err := session.file.Tokens()
	if err != nil {
		return err
	}
	listener, url, err := f.open(len(tokens) > 0)
	if err != nil {
		return err
	}
	defer listener.Close()
	starting, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	if err := session.catalog.DeclareAll(starting); err != nil {
		return err
	}

	// The live heap is so small that the collector would run dozens of times a second under load.
	// Untouched ballast spaces the runs out for a fixed cost in memory, which a higher GOGC would not.
	defer runtime.KeepAlive(make([]byte, 16<<20))

	service := server.New(server.Config{
		Client: session.Client, Catalog: session.catalog, Metrics: measures, Logger: a.logger,
		Tokens: tokens, Tenant: a.tenant, Timeout: f.requestTimeout, MaxWaiting: f.maxWaiting,
		About: server.About{Version: version(), Namespace: a.namespace, HasRedis: a.redis != ""},
	})
	a.logger.Info("serving", "url", url, "namespace", a.namespace, "tokens", len(tokens))
	fmt.Fprintln(cmd.OutOrStdout(), url)
	defer a.logger.Info("stopped")
	return service.Serve(ctx, listener)
}

// open starts to listen, and returns the service's URL.
func (f serveFlags) open(hasTokens bool) (net.Listener, string, error) {
	address, err := net.ResolveTCPAddr("tcp", f.listen)
	if err != nil {
		return nil, "", errs.Invalid("--listen: %w; give HOST:PORT, such as 127.0.0.1:8080", err)
	}
	if !hasTokens && !address.IP.IsLoopback() {
		return nil, "", errs.Invalid("other machines could reach %s, and there are no tokens; define some in a --config file, or listen on 127.0.0.1:%d", f.listen, address.Port)
	}
	var certificate tls.Certificate
	secure := f.certFile != "" || f.keyFile != ""
	if secure {
		if certificate, err = tls.LoadX509KeyPair(f.certFile, f.keyFile); err != nil {
			return nil, "", errs.Invalid("--tls-cert and --tls-key must name a certificate and its key: %w", err)
		}
	}
	listener, err := net.Listen("tcp", address.String())
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, "", fmt.Errorf("%w; choose another port with --listen", err)
	case err != nil:
		return nil, "", err
	case secure:
		return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}}), "https://" + listener.Addr().String(), nil
	}
	return listener, "http://" + listener.Addr().String(), nil
}
