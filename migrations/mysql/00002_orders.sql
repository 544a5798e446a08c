-- Identifiers are binary because MySQL's text collations ignore case or trailing spaces.
-- Rows are linked by order_no, and times are in UTC.

-- +goose Up
CREATE TABLE IF NOT EXISTS products (
  sku      VARBINARY(256) NOT NULL PRIMARY KEY,
  name     VARCHAR(255) NOT NULL DEFAULT '', -- the defaults let the upsert that takes stock leave these out
  price    BIGINT NOT NULL DEFAULT 0,
  currency VARBINARY(3) NOT NULL DEFAULT '',
  stock    BIGINT -- NULL: untracked
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci COMMENT='orderonce';

-- A row for each key, a client's UUID included. Its lock is the claim on that key.
CREATE TABLE IF NOT EXISTS order_tokens (
  token       VARBINARY(36) NOT NULL PRIMARY KEY,
  customer_id VARBINARY(512) NOT NULL,
  source      VARBINARY(8) NOT NULL,
  state       VARBINARY(8) NOT NULL,
  created_at  DATETIME(6) NOT NULL,
  expires_at  DATETIME(6), -- NULL: a client's UUID
  claim_id    BIGINT NOT NULL, -- tells a transaction the rows that it inserted itself
  KEY order_tokens_by_state (source, state, created_at),
  KEY order_tokens_by_customer (customer_id, created_at)
) ENGINE=InnoDB COMMENT='orderonce';

CREATE TABLE IF NOT EXISTS orders (
  id               BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  order_no         VARBINARY(36) NOT NULL,
  customer_id      VARBINARY(512) NOT NULL,
  status           VARBINARY(16) NOT NULL DEFAULT 'placed',
  version          INT NOT NULL DEFAULT 1,
  placed_by        VARBINARY(8) NOT NULL,
  currency         VARBINARY(3) NOT NULL,
  total            BIGINT NOT NULL,
  adjustment_total BIGINT NOT NULL,
  adjustments      MEDIUMTEXT NOT NULL, -- JSON
  metadata         TEXT NOT NULL, -- JSON, as text because the JSON type rounds big numbers
  duplicate_of     VARBINARY(36),
  request_hash     BINARY(32) NOT NULL,
  basket_hash      BIGINT NOT NULL,
  created_at       DATETIME(6) NOT NULL,
  UNIQUE KEY orders_order_no (order_no),
  KEY orders_by_customer (customer_id, created_at, order_no),
  KEY orders_by_status (status, created_at, order_no),
  KEY orders_by_original (duplicate_of)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COMMENT='orderonce';

CREATE TABLE IF NOT EXISTS order_items (
  order_no   VARBINARY(36) NOT NULL,
  line_no    SMALLINT NOT NULL,
  sku        VARBINARY(256) NOT NULL,
  name       VARCHAR(255) NOT NULL,
  quantity   INT NOT NULL,
  unit_price BIGINT NOT NULL,
  took_stock BOOLEAN NOT NULL,
  PRIMARY KEY (order_no, line_no)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COMMENT='orderonce';

-- A row for each customer and basket (or product) that was ordered lately.
CREATE TABLE IF NOT EXISTS window_marks (
  mark       BIGINT NOT NULL PRIMARY KEY,
  expires_at DATETIME(6) NOT NULL,
  claim_id   BIGINT NOT NULL,
  KEY window_marks_by_expiry (expires_at)
) ENGINE=InnoDB COMMENT='orderonce';

-- Events that have committed and have no place in the feed yet.
CREATE TABLE IF NOT EXISTS event_outbox (
  id         BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  order_no   VARBINARY(36) NOT NULL,
  status     VARBINARY(16) NOT NULL,
  version    INT NOT NULL,
  created_at DATETIME(6) NOT NULL
) ENGINE=InnoDB COMMENT='orderonce';
