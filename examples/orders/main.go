// Orders is a small order service on GORM, MySQL and Ordo. Read shop.go first.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/ordo/ordo/examples/orders/sandbox"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the `address` to serve on")
	dsn := flag.String("mysql", "", "the database's `DSN`, such as user:password@tcp(host:3306)/shop (default: a private MariaDB)")
	redisURL := flag.String("redis", "", "the `URL` of Redis, such as redis://host:6379 (default: a private Redis)")
	flag.Parse()
	if err := run(*listen, *dsn, *redisURL); err != nil {
		log.Fatal(err)
	}
}

func run(listen, dsn, redisURL string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return err
	}
	if (dsn == "") != (redisURL == "") {
		return errors.New("give both -mysql and -redis, or neither")
	} else if dsn == "" {
		servers, err := sandbox.Start(ctx)
		if err != nil {
			return err
		}
		defer servers.Stop()
		dsn, redisURL = servers.DSN, servers.RedisURL
	}

	return withShop(ctx, dsn, redisURL, func(shop *Shop) error {
		server := &http.Server{Handler: routes(shop), ReadTimeout: 10 * time.Second}
		failed := make(chan error, 1)
		go func() { failed <- server.Serve(listener) }()
		log.Printf("try: curl -X POST http://%s/tenants/acme/orders", listener.Addr())
		select {
		case err := <-failed:
			return err
		case <-ctx.Done():
			return server.Shutdown(context.Background())
		}
	})
}
