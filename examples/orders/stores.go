package main

import (
	"context"
	"database/sql"
	"errors"

	"github.com/redis/go-redis/v9"
	"gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/sqlledger"
)

// withShop connects to the stores, and closes them when use returns.
func withShop(ctx context.Context, dsn, redisURL string, use func(*Shop) error) error {
	pool, err := openPool(dsn, 16)
	if err != nil {
		return err
	}
	defer pool.Close()
	db, err := gorm.Open(mysql.New(mysql.Config{Conn: pool}), &gorm.Config{TranslateError: true, Logger: logger.Discard})
	if err != nil {
		return err
	}
	if err := createTables(db.WithContext(ctx)); err != nil {
		return err
	}

	// The ledger has a small pool of its own. On the shop's, transactions that wait
	// for a number could hold every connection, and leave none to reserve it with.
	ledgerPool, err := openPool(dsn, 2)
	if err != nil {
		return err
	}
	defer ledgerPool.Close()
	ledger, err := sqlledger.Open(ctx, ledgerPool, sqlledger.MySQL)
	if err != nil {
		return err
	}

	options, err := redis.ParseURL(redisURL)
	if err != nil {
		return errors.New("write the Redis URL like redis://USER:PASSWORD@HOST:6379") // err would show the password
	}
	rdb := redis.NewClient(options)
	defer rdb.Close()

	client, err := ordo.Open(ctx, ordo.Config{Redis: rdb, Ledger: ledger, Namespace: "orders"})
	if err != nil {
		return err
	}
	defer client.Close()

	shop, err := NewShop(ctx, db, client)
	if err != nil {
		return err
	}
	return use(shop)
}

func openPool(dsn string, size int) (*sql.DB, error) {
	pool, err := sql.Open("mysql", dsn)
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	return pool, nil
}

// createTables also opens two funds to play with.
func createTables(db *gorm.DB) error {
	if err := db.AutoMigrate(&Order{}, &Line{}, &Invoice{}, &Fund{}); err != nil {
		return err
	}
	return db.Clauses(clause.OnConflict{DoNothing: true}).Create([]Fund{{ID: 1, Balance: 1000}, {ID: 2, Balance: 1000}}).Error
}
