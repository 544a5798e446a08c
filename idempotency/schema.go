package idempotency

import (
	"context"
	"fmt"

	"gorm.io/gorm"
)

// Identifiers are binary in MySQL because its text collations ignore case or trailing spaces.
var schemas = map[string][]string{
	"mysql": {`CREATE TABLE IF NOT EXISTS api_idempotency (
  id               BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  scope            VARBINARY(1024) NOT NULL,
  idempotency_key  VARBINARY(255) NOT NULL,
  request_hash     BINARY(32) NOT NULL,
  owner_token      VARBINARY(64) NOT NULL,
  status           VARBINARY(16) NOT NULL,
  http_status      SMALLINT NOT NULL,
  content_type     VARBINARY(255) NOT NULL,
  response_headers MEDIUMBLOB,
  response_body    LONGBLOB,
  created_at       DATETIME(6) NOT NULL,
  expires_at       DATETIME(6),
  UNIQUE KEY api_idempotency_key (idempotency_key, scope),
  KEY api_idempotency_expiry (expires_at)
) ENGINE=InnoDB COMMENT='orderonce'`},

	"sqlite": {`CREATE TABLE IF NOT EXISTS api_idempotency ( /* orderonce */
  id               INTEGER PRIMARY KEY,
  scope            TEXT NOT NULL,
  idempotency_key  TEXT NOT NULL,
  request_hash     BLOB NOT NULL,
  owner_token      TEXT NOT NULL,
  status           TEXT NOT NULL,
  http_status      INTEGER NOT NULL,
  content_type     TEXT NOT NULL,
  response_headers BLOB,
  response_body    BLOB,
  created_at       DATETIME NOT NULL,
  expires_at       DATETIME,
  UNIQUE (idempotency_key, scope)
)`,
		`CREATE INDEX IF NOT EXISTS api_idempotency_expiry ON api_idempotency (expires_at)`},
}

// Schema returns the statements that create the store's table, for an application's own
// migrations. The dialect is "mysql", which covers MariaDB, or "sqlite".
func Schema(dialect string) ([]string, error) {
	statements, known := schemas[dialect]
	if !known {
		return nil, fmt.Errorf("idempotency: the database is %s, and only mysql and sqlite are supported", dialect)
	}
	return append([]string(nil), statements...), nil
}

// Migrate creates the store's table, unless it exists.
func Migrate(ctx context.Context, db *gorm.DB) error {
	statements, err := Schema(db.Name())
	if err != nil {
		return err
	}
	for _, statement := range statements {
		if err := db.WithContext(ctx).Exec(statement).Error; err != nil {
			return fmt.Errorf("idempotency: create %s: %w", table, err)
		}
	}
	return nil
}
