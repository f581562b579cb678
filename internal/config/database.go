package config

import (
	"database/sql"
	"errors"
	"fmt"

	"github.com/ordo/ordo/internal/connect"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/sqlx"
)

type database struct {
	pool    *sql.DB
	dialect sqlx.Dialect
}

// maxConnections keeps a burst of cold counters from using up the application's database.
const maxConnections = 8

// Database returns the pool of a database in the file. The catalog closes it.
func (c *Catalog) Database(name string) (*sql.DB, sqlx.Dialect, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	db, err := c.database(name)
	return db.pool, db.dialect, c.file.invalid(err)
}

// database needs c.mu.
func (c *Catalog) database(name string) (database, error) {
	db, open := c.databases[name]
	if open {
		return db, nil
	}
	secret, ok := c.file.databases[name]
	if !ok {
		return db, fmt.Errorf("there is no database %q; name it under databases", name)
	}
	url, err := secret.reveal()
	if err == nil {
		db.pool, db.dialect, err = connect.Database(url)
	}
	if err != nil {
		return db, at(secret.line, errs.Invalid("database %q: %s", name, detail(err)))
	}
	db.pool.SetMaxOpenConns(maxConnections)
	c.databases[name] = db
	return db, nil
}

// Close closes the databases. The client stays open.
func (c *Catalog) Close() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, db := range c.databases {
		err = errors.Join(err, db.pool.Close())
	}
	return err
}
