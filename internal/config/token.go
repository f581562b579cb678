package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ordo/ordo/internal/key"
)

// A Role says what a token may do. Each includes those below it.
type Role int

// The roles.
const (
	Read       Role = iota + 1 // look at counters, locks and metrics
	Use                        // take numbers and hold locks
	Administer                 // move counters and break locks
)

func (r Role) String() string {
	return [...]string{Read: "read", Use: "use", Administer: "administer"}[r]
}

func parseRole(text string) (Role, error) {
	for _, role := range []Role{Read, Use, Administer} {
		if normal(text) == role.String() {
			return role, nil
		}
	}
	return 0, fmt.Errorf("%q is not a role; use read, use or administer", text)
}

// A Token gives access to the service.
type Token struct {
	Name, Secret string
	Role         Role
	Tenant       string // if set, the only one that the token reaches
}

type token struct {
	Token
	secret secret
}

const minSecret = 16

func (f *File) readTokens(node *yaml.Node) error {
	return entries(node, func(name, node *yaml.Node) error {
		t := token{Token: Token{Name: name.Value}}
		err := readFields(node, fields{
			"role":   value(&t.Role, parseRole),
			"tenant": text(&t.Tenant),
			"secret": func(node *yaml.Node) (err error) {
				t.secret, err = readSecret(nil, node)
				return err
			},
		})
		switch {
		case err != nil:
			return err
		case t.Role == 0 || t.secret.text == "":
			return errors.New("a token needs a secret and a role")
		case t.Tenant != "":
			err = key.Check("tenant", t.Tenant, key.MaxTenant)
		}
		f.tokens = append(f.tokens, t)
		return err
	})
}

// Tokens returns the tokens, with their secrets read from the environment.
// Only the service calls it, so the command runs without them.
func (f *File) Tokens() ([]Token, error) {
	var tokens []Token
	owners := map[string]string{}
	for _, t := range f.tokens {
		secret, err := t.secret.reveal()
		switch owner, taken := owners[secret]; {
		case err != nil:
		case len(secret) < minSecret || strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }):
			err = fmt.Errorf("a secret needs %d or more ASCII characters and no spaces; make one with: openssl rand -hex 24", minSecret)
		case taken:
			err = fmt.Errorf("token %q has the same secret; give each its own", owner)
		}
		if err != nil {
			return nil, f.invalid(at(t.secret.line, err))
		}
		owners[secret], t.Secret = t.Name, secret
		tokens = append(tokens, t.Token)
	}
	return tokens, nil
}

// A secret is text in which ${NAME} stands for an environment variable.
type secret struct {
	text string
	line int
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

func readSecret(_, node *yaml.Node) (secret, error) {
	s := secret{line: node.Line}
	err := text(&s.text)(node)
	return s, err
}

func (s secret) reveal() (text string, err error) {
	text = variable.ReplaceAllStringFunc(s.text, func(match string) string {
		name := strings.Trim(match, "${}")
		value := os.Getenv(name)
		if value == "" {
			err = fmt.Errorf("the environment variable %s is not set", name)
		}
		return value
	})
	return strings.TrimSpace(text), err
}
