package database

import (
	"context"
	"fmt"
)

// pingShards fails unless each shard has a primary that is serving. A plain query would reach only one of them.
func (db *DB) pingShards(ctx context.Context) error {
	var tablets []struct{ Keyspace, Shard, TabletType, State string }
	if err := db.Read.WithContext(ctx).Raw("SHOW VITESS_TABLETS").Scan(&tablets).Error; err != nil {
		return err
	}
	served := map[string]bool{}
	for _, tablet := range tablets {
		if tablet.Keyspace == db.hosts.all[0].config.DBName {
			served[tablet.Shard] = served[tablet.Shard] || tablet.TabletType == "PRIMARY" && tablet.State == "SERVING"
		}
	}
	for shard, ok := range served {
		if !ok {
			return fmt.Errorf("shard %s has no primary that is serving", shard)
		}
	}
	return nil
}
