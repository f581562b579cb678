package connect

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

var redisSchemes = []string{"redis", "rediss", "redis+sentinel", "rediss+sentinel", "redis+cluster", "rediss+cluster"}

// Redis returns a client for a URL, without dialling. It obeys contexts' deadlines.
//
//	redis://USER:PASSWORD@HOST:PORT/DB
//	redis+sentinel://USER:PASSWORD@HOST:PORT,HOST:PORT/MASTER/DB
//	redis+cluster://USER:PASSWORD@HOST:PORT,HOST:PORT
//
// With rediss in place of redis it uses TLS. docs/redis.md lists the parameters.
func Redis(rawURL string) (redis.UniversalClient, error) {
	a, err := parse("Redis", rawURL, redisSchemes)
	if err != nil {
		return nil, err
	}
	options, err := a.redisOptions()
	if err != nil {
		return nil, a.refused(err)
	}
	return redis.NewUniversalClient(options), nil
}

func (a *address) redisOptions() (*redis.UniversalOptions, error) {
	o := &redis.UniversalOptions{
		Addrs:                 a.withPort("6379"),
		ContextTimeoutEnabled: true,
		// Each of these costs every new connection a round trip.
		DisableIdentity:          true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	o.Username, o.Password = a.credentials()
	o.Password = cmp.Or(o.Password, a.take("password"))

	database := strings.TrimSuffix(a.path, "/")
	transport, topology, _ := strings.Cut(a.scheme, "+")
	switch topology {
	case "sentinel":
		o.Addrs = a.withPort("26379")
		o.SentinelUsername, o.SentinelPassword = a.take("sentinel_username"), a.take("sentinel_password")
		if o.MasterName, database, _ = strings.Cut(database, "/"); o.MasterName == "" {
			return nil, errors.New("name the primary, as in redis+sentinel://HOST:PORT,HOST:PORT/MASTER")
		}
	case "cluster":
		o.IsClusterMode = true
	default:
		if len(o.Addrs) > 1 {
			return nil, errors.New("several hosts need redis+sentinel:// or redis+cluster://")
		}
	}
	if transport == "rediss" {
		var err error
		if o.TLSConfig, err = a.tlsConfig(); err != nil {
			return nil, err
		}
	} else if a.query.Has("ca") || a.query.Has("cert") {
		return nil, errors.New("certificates are for TLS; start the URL with rediss")
	}

	// go-redis reads the database and the parameters that tune a client.
	tuned, err := redis.ParseURL((&url.URL{Scheme: "redis", Path: "/" + database, RawQuery: a.query.Encode()}).String())
	if err != nil {
		return nil, err
	}
	if o.IsClusterMode && tuned.DB != 0 {
		return nil, errors.New("a cluster has only database 0")
	}
	o.DB, o.Protocol, o.ClientName = tuned.DB, tuned.Protocol, tuned.ClientName
	o.DialTimeout, o.ReadTimeout, o.WriteTimeout = tuned.DialTimeout, tuned.ReadTimeout, tuned.WriteTimeout
	o.PoolSize, o.MaxRetries = tuned.PoolSize, tuned.MaxRetries
	for _, name := range tunings {
		a.query.Del(name)
	}
	for name := range a.query {
		return nil, fmt.Errorf("the parameter %s is not supported; these are: %s", name, strings.Join(tunings, ", "))
	}
	return o, nil
}

var tunings = []string{"db", "protocol", "client_name", "dial_timeout", "read_timeout", "write_timeout", "pool_size", "max_retries"}

// tlsConfig takes the parameters ca, cert, key and server_name. Without the
// last, each server's certificate must name the host that was dialled.
func (a *address) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{ServerName: a.take("server_name")}
	if file := a.take("ca"); file != "" {
		pem, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ca: %s holds no PEM certificate", file)
		}
	}
	if cert, key := a.take("cert"), a.take("key"); cert != "" || key != "" {
		pair, err := tls.LoadX509KeyPair(cert, cmp.Or(key, cert))
		if err != nil {
			return nil, fmt.Errorf("cert and key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// LogRedisTo sends go-redis's own log, which is one for the process, to a logger
// at debug level. What matters in it also reaches callers as errors.
func LogRedisTo(logger *slog.Logger) { redis.SetLogger(redisLog{logger}) }

type redisLog struct{ logger *slog.Logger }

func (l redisLog) Printf(ctx context.Context, format string, args ...any) {
	l.logger.DebugContext(ctx, fmt.Sprintf(format, args...))
}
