// Package config reads the file that the command and the service share, and
// turns the names that their callers use into declared sequences and locks.
//
// A name in the file has the file's definition. If the file defines any
// sequence, no other sequence exists, so that a typo cannot start a counter;
// likewise for locks. Otherwise the ledger's record of a name stands for it.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ordo/ordo/internal/errs"
)

// A File is a parsed config file. The zero File defines nothing.
type File struct {
	path      string
	databases map[string]secret
	sequences map[string]sequence
	locks     map[string]lock
	tokens    []token
}

const maxFileSize = 1 << 20

// Load reads the file at path. The empty path gives the zero File.
func Load(path string) (*File, error) {
	if path == "" {
		return &File{}, nil
	}
	source, err := os.Open(path)
	if err != nil {
		return nil, errs.Invalid("reading the config file: %w", err)
	}
	defer source.Close()
	text, err := io.ReadAll(io.LimitReader(source, maxFileSize+1))
	switch {
	case err != nil:
		return nil, errs.Invalid("reading the config file: %w", err)
	case len(text) > maxFileSize:
		return nil, errs.Invalid("%s is larger than 1 MiB, the limit for a config file", path)
	}
	return Parse(path, text)
}

// Parse reads the text of a config file. Errors call it path.
func Parse(path string, text []byte) (*File, error) {
	f := &File{path: path, databases: map[string]secret{}, sequences: map[string]sequence{}, locks: map[string]lock{}}
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return f, f.invalid(f.checkDatabaseNames())
		}
		if err != nil && strings.Contains(err.Error(), "unknown anchor") { // whose name may be a secret
			err = errors.New("a value starts with * and names no anchor; put it in quotes")
		}
		if err == nil {
			// This refuses repeated keys and endless aliases, so that the readers need not.
			err = document.Decode(new(any))
		}
		if err == nil {
			err = readFields(document.Content[0], fields{
				"databases": named(f.databases, readSecret),
				"sequences": named(f.sequences, readSequence),
				"locks":     named(f.locks, readLock),
				"tokens":    f.readTokens,
			})
		}
		if err != nil {
			return nil, f.invalid(err)
		}
	}
}

func (f *File) checkDatabaseNames() error {
	for _, s := range f.sequences {
		for _, name := range []*yaml.Node{s.gapless, s.floor.database} {
			if name == nil {
				continue
			}
			if _, defined := f.databases[name.Value]; !defined {
				return at(name.Line, fmt.Errorf("there is no database %q; name it under databases", name.Value))
			}
		}
	}
	return nil
}

func (f *File) invalid(err error) error {
	if err == nil {
		return nil
	}
	return errs.Invalid("%s: %w", f.path, err)
}

// place says which line of the file led to an error, and keeps the error's kind.
func (f *File) place(line int, err error) error {
	return errs.New(err, "%s: %w", f.path, at(line, err))
}
