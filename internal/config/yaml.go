package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ordo/ordo/internal/key"
)

// The file is read node by node, so that every error has a line and none quotes a secret.

// A reader takes in one value of the file.
type reader func(*yaml.Node) error

// fields are the keys that a mapping may have.
type fields map[string]reader

type lineError struct {
	line int
	err  error
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %s", e.line, detail(e.err)) }
func (e *lineError) Unwrap() error { return e.err }

func detail(err error) string { return strings.TrimPrefix(err.Error(), "ordo: ") }

// at gives an error a line, unless it has one.
func at(line int, err error) error {
	if _, placed := errors.AsType[*lineError](err); placed || err == nil {
		return err
	}
	return &lineError{line, err}
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// entries visits a mapping. What "<<" merges into it comes first, so that its own keys win.
func entries(node *yaml.Node, visit func(key, value *yaml.Node) error) error {
	if node = resolve(node); node.Tag == "!!null" {
		return nil
	} else if node.Kind != yaml.MappingNode {
		return at(node.Line, errors.New(`expected lines of the form "key: value"; check the indentation and the space after each colon`))
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Tag == "!!merge" {
			if err := entries(pair[1], visit); err != nil {
				return err
			}
		}
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Tag != "!!merge" {
			if err := visit(resolve(pair[0]), resolve(pair[1])); err != nil {
				return at(pair[0].Line, err)
			}
		}
	}
	return nil
}

func readFields(node *yaml.Node, known fields) error {
	spellings := map[string]string{}
	return entries(node, func(name, value *yaml.Node) error {
		field := strings.ReplaceAll(strings.ToLower(name.Value), "-", "_")
		read, ok := known[field]
		if !ok {
			if word, _, runsOn := strings.Cut(name.Value, ":"); runsOn {
				return fmt.Errorf("put a space after the colon of %q", word)
			}
			return fmt.Errorf("unknown key %q; use %s", name.Value, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
		if earlier, twice := spellings[field]; twice && earlier != name.Value {
			return fmt.Errorf("%q repeats %q", name.Value, earlier)
		}
		spellings[field] = name.Value
		return read(value)
	})
}

// named reads a mapping from the user's own names into a map.
func named[T any](into map[string]T, read func(name, value *yaml.Node) (T, error)) reader {
	return func(node *yaml.Node) error {
		return entries(node, func(name, value *yaml.Node) (err error) {
			if err := key.Check("name", name.Value, key.MaxName); err != nil {
				return err
			}
			if _, twice := into[name.Value]; twice {
				return fmt.Errorf("%q is defined twice", name.Value)
			}
			into[name.Value], err = read(name, value)
			return err
		})
	}
}

// scalar reads a single value as it was typed, so that 010 is ten and "no" is a word.
func scalar(use func(string) error) reader {
	return func(node *yaml.Node) error {
		switch {
		case node.Kind != yaml.ScalarNode:
			return errors.New("expected a single value; put text that starts with { or [ in quotes")
		case node.Tag == "!!null" || node.Value == "":
			return errors.New("the value is missing; give one, or remove the key")
		}
		return use(node.Value)
	}
}

func value[T any](into *T, parse func(string) (T, error)) reader {
	return scalar(func(text string) (err error) {
		*into, err = parse(text)
		return err
	})
}

func text(into *string) reader {
	return scalar(func(text string) error {
		*into = text
		return nil
	})
}

// reference keeps a name's node, to be checked once the whole file is read.
func reference(into **yaml.Node) reader {
	return func(node *yaml.Node) error {
		*into = node
		return text(new(string))(node)
	}
}

// texts reads a list, or one value that stands for a list of one.
func texts(into *[]string) reader {
	return func(node *yaml.Node) error {
		items := node.Content
		if node.Kind != yaml.SequenceNode {
			items = []*yaml.Node{node}
			if strings.Contains(node.Value, ",") {
				return fmt.Errorf("write a list in brackets: [%s]", node.Value)
			}
		}
		*into = make([]string, len(items))
		for i, item := range items {
			if err := text(&(*into)[i])(resolve(item)); err != nil {
				return at(item.Line, err)
			}
		}
		return nil
	}
}
