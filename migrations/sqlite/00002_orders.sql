-- The MySQL script of the same name explains the columns.

-- +goose Up
CREATE TABLE IF NOT EXISTS products ( /* orderonce */
  sku      TEXT NOT NULL PRIMARY KEY,
  name     TEXT NOT NULL DEFAULT '',
  price    INTEGER NOT NULL DEFAULT 0,
  currency TEXT NOT NULL DEFAULT '',
  stock    INTEGER
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS order_tokens ( /* orderonce */
  token       TEXT NOT NULL PRIMARY KEY,
  customer_id TEXT NOT NULL,
  source      TEXT NOT NULL,
  state       TEXT NOT NULL,
  created_at  DATETIME NOT NULL,
  expires_at  DATETIME,
  claim_id    INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX order_tokens_by_state ON order_tokens (source, state, created_at);
CREATE INDEX order_tokens_by_customer ON order_tokens (customer_id, created_at);

CREATE TABLE IF NOT EXISTS orders ( /* orderonce */
  id               INTEGER PRIMARY KEY,
  order_no         TEXT NOT NULL,
  customer_id      TEXT NOT NULL,
  status           TEXT NOT NULL DEFAULT 'placed',
  version          INTEGER NOT NULL DEFAULT 1,
  placed_by        TEXT NOT NULL,
  currency         TEXT NOT NULL,
  total            INTEGER NOT NULL,
  adjustment_total INTEGER NOT NULL,
  adjustments      TEXT NOT NULL,
  metadata         TEXT NOT NULL,
  duplicate_of     TEXT,
  request_hash     BLOB NOT NULL,
  basket_hash      INTEGER NOT NULL,
  created_at       DATETIME NOT NULL
);
CREATE UNIQUE INDEX orders_order_no ON orders (order_no);
CREATE INDEX orders_by_customer ON orders (customer_id, created_at, order_no);
CREATE INDEX orders_by_status ON orders (status, created_at, order_no);
CREATE INDEX orders_by_original ON orders (duplicate_of) WHERE duplicate_of IS NOT NULL;

CREATE TABLE IF NOT EXISTS order_items ( /* orderonce */
  order_no   TEXT NOT NULL,
  line_no    INTEGER NOT NULL,
  sku        TEXT NOT NULL,
  name       TEXT NOT NULL,
  quantity   INTEGER NOT NULL,
  unit_price INTEGER NOT NULL,
  took_stock BOOLEAN NOT NULL,
  PRIMARY KEY (order_no, line_no)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS window_marks ( /* orderonce */
  mark       INTEGER PRIMARY KEY,
  expires_at DATETIME NOT NULL,
  claim_id   INTEGER NOT NULL
);
CREATE INDEX window_marks_by_expiry ON window_marks (expires_at);

CREATE TABLE IF NOT EXISTS event_outbox ( /* orderonce */
  id         INTEGER PRIMARY KEY,
  order_no   TEXT NOT NULL,
  status     TEXT NOT NULL,
  version    INTEGER NOT NULL,
  created_at DATETIME NOT NULL
);
