package connect

import (
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo/internal/errs"
)

func redisOptions(rawURL string) (*redis.UniversalOptions, error) {
	a, err := parse("Redis", rawURL, redisSchemes)
	if err != nil {
		return nil, err
	}
	return a.redisOptions()
}

func TestRedisURLs(t *testing.T) {
	type options = redis.UniversalOptions
	for rawURL, want := range map[string]options{
		"redis://":                          {Addrs: []string{"localhost:6379"}},
		" REDIS://cache/2/\r\n":             {Addrs: []string{"cache:6379"}, DB: 2},
		"redis://app:p%2Fw@d#+:@[::1]:7000": {Addrs: []string{"[::1]:7000"}, Username: "app", Password: "p/w@d#+:"},
		"redis://my_cache?password=a+b&db=3&read_timeout=2s": {
			Addrs: []string{"my_cache:6379"}, Password: "a+b", DB: 3, ReadTimeout: 2 * time.Second,
		},
		"redis+cluster://:pw@a,b:7001": {Addrs: []string{"a:6379", "b:7001"}, Password: "pw", IsClusterMode: true},
		"redis+cluster://a":            {Addrs: []string{"a:6379"}, IsClusterMode: true},
		"redis+sentinel://u:pw@a,b:1/main/4?sentinel_password=other": {
			Addrs: []string{"a:26379", "b:1"}, Username: "u", Password: "pw", MasterName: "main", DB: 4, SentinelPassword: "other",
		},
	} {
		got, err := redisOptions(rawURL)
		if err != nil {
			t.Errorf("%q: %v", rawURL, err)
			continue
		}
		want.ContextTimeoutEnabled, want.DisableIdentity, want.MaintNotificationsConfig = true, true, got.MaintNotificationsConfig
		if !reflect.DeepEqual(*got, want) {
			t.Errorf("%q:\n got %+v\nwant %+v", rawURL, *got, want)
		}
	}
}

func TestEveryTLSSchemeVerifies(t *testing.T) {
	for _, rawURL := range []string{"rediss://a", "rediss+cluster://a,b", "rediss+sentinel://a,b/main"} {
		got, err := redisOptions(rawURL)
		if err != nil || got.TLSConfig == nil || got.TLSConfig.InsecureSkipVerify {
			t.Errorf("%q: %+v, %v", rawURL, got, err)
		}
	}
}

// open parses a URL of any kind. Nothing is dialled.
func open(rawURL string) error {
	if Dialect(Scheme(rawURL)) == "" {
		a, err := parse("Redis", rawURL, redisSchemes)
		if err != nil {
			return err
		}
		if _, err := a.redisOptions(); err != nil {
			return a.refused(err)
		}
		return nil
	}
	db, _, err := Database(rawURL)
	if err == nil {
		db.Close()
	}
	return err
}

func TestRefusals(t *testing.T) {
	for rawURL, want := range map[string]string{
		"cache:6379":                             "must start with redis://",
		"u:SECRET@cache":                         "must start with redis://",
		"redis:/u:SECRET@cache":                  "must start with redis://",
		"redis://u:SECRET":                       "malformed",
		"redis://u:12/SECRET@cache":              "%2F",
		"redis://u:SECRET%zz@cache":              "%25",
		"redis://cache:99999":                    "malformed",
		"redis://cache:1/0?password=a@SECRET":    "%40",
		"redis://cache?password=a&SECRET":        "%26",
		"redis://cache?password=a#SECRET":        "%23",
		"redis://:SECRET@a,b":                    "redis+cluster://",
		"redis://:SECRET@a/one":                  "database number",
		"redis://:SECRET@a?ca=ca.pem":            "rediss",
		"rediss://:SECRET@a?ca=missing.pem":      "missing.pem",
		"rediss://:SECRET@a?ca=connect_test.go":  "no PEM certificate",
		"rediss://:SECRET@a?skip_verify=true":    "skip_verify",
		"redis://:SECRET@a?pool_fifo=true":       "pool_size",
		"redis://:first@a?password=SECRET&x=1":   "x",
		"redis+sentinel://:SECRET@a":             "/MASTER",
		"redis+cluster://:SECRET@a/1":            "only database 0",
		"redis+cluster://a,,b":                   "malformed",
		"postgres://u:SECRET@db/x?sslmode=maybe": "sslmode",
		"postgres://db/x?password=SECRET&port=x": "port",
		"postgres://u:SE?CRET@db/x":              "%3F",
		"mysql://u:SECRET@tcp(db:3306)/x":        "mysql://USER:PASSWORD@HOST:PORT",
		"mysql://u:SECRET@db":                    "name the database",
		"mysql://u:SECRET@db/x?timeout=soon":     "duration",
		"mysql://u:SECRET@db/x?strict=true":      "strict",
		"sqlite:":                                "path of a file",
		"sqlite::memory:":                        "path of a file",
		"sqlite:a.db?_pragma=key(SECRET)":        "no parameters",
		"sqlite:missing.db":                      "missing.db",
	} {
		err := open(rawURL)
		if !errors.Is(err, errs.ErrInvalid) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "CRET") {
			t.Errorf("%q: got %v; want a refusal with %q and no password", rawURL, err, want)
		}
	}
}

func TestSQLitePaths(t *testing.T) {
	home, _ := os.UserHomeDir()
	here, _ := os.Getwd()
	for rawURL, want := range map[string]string{
		"sqlite:a b#.db":   filepath.Join(here, "a b#.db"),
		"sqlite://a.db":    filepath.Join(here, "a.db"),
		"SQLite:///x/a.db": "/x/a.db",
		"sqlite:~/a.db":    filepath.Join(home, "a.db"),
	} {
		if got, err := SQLitePath(rawURL); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", rawURL, got, err, want)
		}
	}
}

// FuzzPassword types a password into a URL, escaped and not. It must arrive
// as a password or be refused, and no error may show it.
func FuzzPassword(f *testing.F) {
	for _, seed := range []string{"", "/", "@", "?", "#", "%", "%41", ":", " ", "@h/?x=", "\x00", "é"} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		const mark = "SECRET"
		password := before + mark + after
		escaped := url.UserPassword("u", password).String()
		for _, scheme := range []string{"redis", "redis+sentinel", "postgres", "mysql"} {
			for _, user := range []string{escaped, "u:" + password} {
				rawURL := scheme + "://" + user + "@host:1/2"
				a, err := parse("test", rawURL, []string{scheme})
				if err == nil {
					_, got := a.credentials()
					if !slices.Equal(a.hosts, []string{"host:1"}) || a.path != "2" || user == escaped && got != password {
						t.Errorf("%q was read as %+v", rawURL, a)
					}
				} else if user == escaped {
					t.Errorf("%q: %v", rawURL, err)
				}
				if err := open(rawURL); err != nil && strings.Contains(err.Error(), mark) {
					t.Errorf("%q: %v", rawURL, err)
				}
			}
		}
	})
}

// FuzzURL checks that any text gives an address that can be dialled, or a refusal.
func FuzzURL(f *testing.F) {
	for _, seed := range []string{"redis://u:p@[::1]:1/2?db=1", "redis+sentinel://a:1,b/m/1", "redis+cluster://a,b?pool_size=2", "mysql://u@h/d?a=b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rawURL string) {
		a, err := parse("test", rawURL, []string{"redis", "redis+sentinel", "redis+cluster", "mysql"})
		if err != nil {
			if !errors.Is(err, errs.ErrInvalid) {
				t.Errorf("%q: %v", rawURL, err)
			}
			return
		}
		for _, addr := range a.withPort("1") {
			if _, _, err := net.SplitHostPort(addr); err != nil {
				t.Errorf("%q: %v", rawURL, err)
			}
		}
		if a.scheme != "mysql" {
			_, _ = a.redisOptions()
		} else if !a.query.Has("ca") && !a.query.Has("cert") { // those would read any file
			_ = open(rawURL)
		}
	})
}
