// Package connect turns the URLs that people give the command into connections.
//
// A URL holds a password, and in a malformed one the password may be anywhere.
// So no error repeats any part of a URL that is not known to be well formed,
// and a URL that could be read in two ways is refused before anything is dialled.
package connect

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ordo/ordo/internal/errs"
)

// An address is a server's URL taken apart. Unlike a [url.URL] it may have several hosts.
type address struct {
	kind   string // what it is the address of, for messages
	scheme string
	user   *url.Userinfo
	hosts  []string // each with a port or without
	path   string   // without its first slash
	query  url.Values
}

// Scheme returns the scheme of a URL in lower case, or "".
func Scheme(rawURL string) string {
	scheme, _, found := strings.Cut(strings.TrimSpace(rawURL), ":")
	if !found {
		return ""
	}
	return strings.ToLower(scheme)
}

var hostAndPort = regexp.MustCompile(`^(?:[\w.-]*|\[[[:xdigit:]:.]+\])(?::(\d+))?$`)

func parse(kind, rawURL string, schemes []string) (*address, error) {
	a := &address{kind: kind, scheme: Scheme(rawURL)}
	_, rest, _ := strings.Cut(strings.TrimSpace(rawURL), ":")
	rest, slashes := strings.CutPrefix(rest, "//")
	if !slashes || !slices.Contains(schemes, a.scheme) {
		return nil, errs.Invalid("the %s URL must start with %s://", kind, strings.Join(schemes, "://, "))
	}
	malformed := errs.Invalid("the %s URL is malformed; its form is %s://USER:PASSWORD@HOST:PORT/PATH?NAME=VALUE, "+
		"and inside those parts / ? # @ %% & ; are written %%2F %%3F %%23 %%40 %%25 %%26 %%3B", kind, a.scheme)

	if at := strings.LastIndex(rest, "@"); at >= 0 {
		rawName, rawPassword, _ := strings.Cut(rest[:at], ":")
		name, nameErr := url.PathUnescape(rawName)
		password, passwordErr := url.PathUnescape(rawPassword)
		if cmp.Or(nameErr, passwordErr) != nil || strings.ContainsAny(rest[:at], "/?") {
			return nil, malformed
		}
		a.user, rest = url.User(name), rest[at+1:]
		if password != "" {
			a.user = url.UserPassword(name, password)
		}
	}
	location, rawQuery, _ := strings.Cut(rest, "?")
	hosts, rawPath, _ := strings.Cut(location, "/")
	var pathErr, queryErr error
	a.path, pathErr = url.PathUnescape(rawPath)
	a.query, queryErr = url.ParseQuery(strings.ReplaceAll(rawQuery, "+", "%2B")) // a + in a password is a +
	if cmp.Or(pathErr, queryErr) != nil || strings.Contains(rest, "#") {
		return nil, malformed
	}
	for pair := range strings.SplitSeq(rawQuery, "&") {
		if pair != "" && !strings.Contains(pair, "=") {
			return nil, malformed
		}
	}
	a.hosts = strings.Split(hosts, ",")
	for _, host := range a.hosts {
		match := hostAndPort.FindStringSubmatch(host)
		if match == nil || host == "" && len(a.hosts) > 1 {
			return nil, malformed
		}
		if _, err := strconv.ParseUint(cmp.Or(match[1], "0"), 10, 16); err != nil {
			return nil, malformed
		}
	}
	return a, nil
}

// take removes a parameter, and returns its value.
func (a *address) take(name string) string {
	defer a.query.Del(name)
	return a.query.Get(name)
}

// withPort returns every host as host:port.
func (a *address) withPort(defaultPort string) []string {
	addrs := make([]string, len(a.hosts))
	for i, host := range a.hosts {
		u := url.URL{Host: host}
		addrs[i] = net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), defaultPort))
	}
	return addrs
}

func (a *address) credentials() (name, password string) {
	password, _ = a.user.Password()
	return a.user.Username(), password
}

// refused reports a driver's complaint about the parameters.
func (a *address) refused(err error) error {
	return errs.Invalid("the %s URL: %v", a.kind, err)
}
