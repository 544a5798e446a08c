package migrations

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/database"
)

// shardColumns holds the tables whose unique keys the promises rest on. A unique index holds
// within one shard only, so under any other sharding Vitess would take duplicates in silence.
var shardColumns = map[string]string{
	"order_tokens":    "token",
	"orders":          "order_no",
	"api_idempotency": "idempotency_key",
	"window_marks":    "mark",
	"products":        "sku",
}

// checkVSchema fails if the database is Vitess and would route rows unsafely, or not at all.
func checkVSchema(ctx context.Context, db *database.DB) error {
	if !db.Sharded {
		return nil
	}
	const advice = "apply deploy/vitess/vschema.json from this release"
	read := db.Read.WithContext(ctx)
	type keyspace struct{ Keyspace, Sharded string }
	var name string
	var keyspaces []keyspace
	if err := cmp.Or(read.Raw("SELECT DATABASE()").Scan(&name).Error, read.Raw("SHOW VSCHEMA KEYSPACES").Scan(&keyspaces).Error); err != nil {
		return fmt.Errorf("read the VSchema: %w", err)
	}
	if slices.Contains(keyspaces, keyspace{name, "false"}) {
		return nil // with one shard, every index holds
	}
	for _, table := range append(Tables(), versionTable) {
		var vindexes []struct{ Columns string }
		if err := read.Raw("SHOW VSCHEMA VINDEXES ON " + table).Scan(&vindexes).Error; err != nil || len(vindexes) == 0 {
			return errors.Join(fmt.Errorf("the keyspace's VSchema lacks the table %s; %s", table, advice), err)
		}
		if column, matters := shardColumns[table]; matters && vindexes[0].Columns != column {
			return fmt.Errorf("the keyspace's VSchema shards %s by %s, which would let duplicates in; %s", table, vindexes[0].Columns, advice)
		}
	}
	return nil
}

// checkTwoPhaseCommit commits a read of every shard. Vitess refuses that, as it would every
// order, on a keyspace without semi-synchronous replication.
func checkTwoPhaseCommit(ctx context.Context, db *database.DB) error {
	if !db.Sharded {
		return nil
	}
	err := db.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		return tx.Exec("SELECT COUNT(*) FROM " + versionTable).Error
	})
	if err != nil {
		return fmt.Errorf("a commit across shards failed; the keyspace needs --durability-policy semi_sync and every shard up: %w", err)
	}
	return nil
}
