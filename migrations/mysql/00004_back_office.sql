-- What the admin pages need. No order's transaction touches these tables.

-- +goose Up
CREATE TABLE IF NOT EXISTS admin_sessions (
  digest     VARBINARY(64) NOT NULL PRIMARY KEY, -- of the cookie's secret and the password
  expires_at DATETIME(6) NOT NULL
) ENGINE=InnoDB COMMENT='orderonce';

-- What was sent under a key, other than the request that placed its order.
CREATE TABLE IF NOT EXISTS key_attempts (
  token         VARBINARY(36) NOT NULL,
  outcome       VARBINARY(32) NOT NULL,
  ordinal       SMALLINT NOT NULL, -- has a limit, which bounds a key's rows
  customer_id   VARBINARY(512) NOT NULL,
  sent_by       VARBINARY(8) NOT NULL,
  earlier_order VARBINARY(36) NOT NULL, -- empty unless the window stopped the attempt
  times         BIGINT NOT NULL, -- the number of attempts that the row stands for
  created_at    DATETIME(6) NOT NULL,
  last_at       DATETIME(6) NOT NULL,
  PRIMARY KEY (token, outcome, ordinal),
  KEY key_attempts_by_customer (customer_id, created_at),
  KEY key_attempts_by_age (created_at)
) ENGINE=InnoDB COMMENT='orderonce';

-- A bucket is a quarter of an hour, named by its start in Unix seconds. Each process writes
-- its own running totals, so a write is safe to repeat and waits for no other.
CREATE TABLE IF NOT EXISTS duplicate_counts (
  bucket     BIGINT NOT NULL,
  writer     BIGINT NOT NULL,
  replayed   BIGINT NOT NULL,
  changed    BIGINT NOT NULL,
  in_window  BIGINT NOT NULL,
  unrecorded BIGINT NOT NULL, -- attempts of any kind that got no row in key_attempts
  PRIMARY KEY (bucket, writer)
) ENGINE=InnoDB COMMENT='orderonce';

-- The tokens and orders created in a bucket, as the sweeper last counted them.
CREATE TABLE IF NOT EXISTS activity_counts (
  bucket     BIGINT NOT NULL PRIMARY KEY,
  waiting    BIGINT NOT NULL,
  used       BIGINT NOT NULL,
  expired    BIGINT NOT NULL,
  voided     BIGINT NOT NULL,
  orders     BIGINT NOT NULL,
  counted_at DATETIME(6) NOT NULL
) ENGINE=InnoDB COMMENT='orderonce';
