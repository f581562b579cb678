package connect

import (
	"cmp"
	"crypto/tls"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite" // the "sqlite" driver

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/sqlx"
)

var dialects = map[string]sqlx.Dialect{
	"postgres": sqlx.Postgres, "postgresql": sqlx.Postgres,
	"mysql": sqlx.MySQL, "mariadb": sqlx.MySQL,
	"sqlite": sqlx.SQLite,
}

// Dialect returns the dialect that a URL's scheme names, or "".
func Dialect(scheme string) sqlx.Dialect { return dialects[strings.ToLower(scheme)] }

// Database returns a pool for a URL, without dialling. It never creates a SQLite file.
//
//	postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=verify-full
//	mysql://USER:PASSWORD@HOST:PORT/DATABASE?tls=true
//	sqlite:PATH
func Database(rawURL string) (*sql.DB, sqlx.Dialect, error) {
	dialect := Dialect(Scheme(rawURL))
	switch dialect {
	case "":
		return nil, "", errs.Invalid("the database URL must start with postgres://, mysql://, mariadb:// or sqlite:")
	case sqlx.SQLite:
		db, err := openSQLite(rawURL)
		return db, dialect, err
	}
	a, err := parse(string(dialect), rawURL, []string{Scheme(rawURL)})
	if err != nil {
		return nil, "", err
	}
	open := a.openMySQL
	if dialect == sqlx.Postgres {
		open = a.openPostgres
	}
	db, err := open()
	if err != nil {
		return nil, "", a.refused(err)
	}
	return db, dialect, nil
}

// openPostgres keeps passwords from pgx's parser, whose errors quote the URL.
func (a *address) openPostgres() (*sql.DB, error) {
	name, password := a.credentials()
	password = cmp.Or(password, a.take("password"))
	a.query.Del("password")
	u := url.URL{Scheme: "postgres", Host: strings.Join(a.hosts, ","), Path: "/" + a.path, RawQuery: strings.ReplaceAll(a.query.Encode(), "+", "%20")}
	if name != "" {
		u.User = url.User(name)
	}
	config, err := pgx.ParseConfig(u.String())
	if err != nil {
		if a.query.Has("sslpassword") {
			return nil, errors.New("a parameter is wrong, or the client's key cannot be read with sslpassword")
		}
		return nil, err
	}
	config.Password = cmp.Or(password, config.Password)
	return stdlib.OpenDB(*config), nil
}

func (a *address) openMySQL() (*sql.DB, error) {
	if len(a.hosts) > 1 {
		return nil, errors.New("give one host")
	}
	if a.path == "" {
		return nil, errors.New("name the database, as in mysql://USER:PASSWORD@HOST/DATABASE")
	}
	if a.query.Has("strict") { // the driver panics on it
		return nil, errors.New("the parameter strict is obsolete; leave it out")
	}
	name, password := a.credentials()
	name, password = cmp.Or(a.take("user"), name), cmp.Or(a.take("password"), password)
	network, addr := "tcp", a.withPort("3306")[0]
	if socket := a.take("socket"); socket != "" {
		network, addr = "unix", socket
	}
	var trusted *tls.Config
	if a.query.Has("ca") || a.query.Has("cert") {
		var err error
		if trusted, err = a.tlsConfig(); err != nil {
			return nil, err
		}
	}
	config, err := mysql.ParseDSN("tcp(" + a.withPort("3306")[0] + ")/?" + a.query.Encode())
	if err != nil {
		return nil, err
	}
	config.TLS = cmp.Or(trusted, config.TLS)
	config.Net, config.Addr, config.DBName = network, addr, a.path
	config.User, config.Passwd = name, password
	config.Logger = &mysql.NopLogger{} // it would repeat on standard error what it returns
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func openSQLite(rawURL string) (*sql.DB, error) {
	path, err := SQLitePath(rawURL)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); err != nil {
		return nil, errs.Invalid("the SQLite database: %w", err)
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "mode=rw&_pragma=busy_timeout(5000)"}
	return sql.Open("sqlite", uri.String())
}

// SQLitePath returns the absolute path in sqlite:PATH or sqlite://PATH.
func SQLitePath(rawURL string) (string, error) {
	_, path, _ := strings.Cut(strings.TrimSpace(rawURL), ":")
	path = strings.TrimPrefix(path, "//")
	if path == "" || path == ":memory:" || strings.Contains(path, "?") {
		return "", errs.Invalid("a SQLite URL is the path of a file, with no parameters, such as sqlite:/var/lib/ordo/ledger.db")
	}
	// A shell leaves this ~ alone, and every working directory would get a ledger of its own.
	if rest, found := strings.CutPrefix(path, "~/"); found {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", errs.Invalid("the SQLite URL starts with ~: %w", err)
		}
		path = filepath.Join(home, rest)
	}
	return filepath.Abs(path)
}
