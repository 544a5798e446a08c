-- +goose Up
-- The feed. Positions have no gaps and are unique; order_no is in the key only so that the
-- table can be sharded with the orders.
CREATE TABLE IF NOT EXISTS events (
  position     BIGINT NOT NULL,
  order_no     VARBINARY(36) NOT NULL,
  status       VARBINARY(16) NOT NULL,
  version      INT NOT NULL,
  created_at   DATETIME(6) NOT NULL,
  delivery     VARBINARY(16) NOT NULL, -- of its webhook: pending, failing or delivered
  attempts     INT NOT NULL DEFAULT 0,
  attempted_at DATETIME(6),
  failure      VARBINARY(255) NOT NULL DEFAULT '', -- of the last attempt
  retry_at     DATETIME(6), -- NULL unless failing
  PRIMARY KEY (position, order_no),
  KEY events_by_order (order_no),
  KEY events_by_delivery (delivery, position),
  KEY events_by_retry (retry_at)
) ENGINE=InnoDB COMMENT='orderonce';

-- One row, made on first use. Its lock is the right to hand out positions.
CREATE TABLE IF NOT EXISTS event_feed (
  id              INT NOT NULL PRIMARY KEY,
  last_position   BIGINT NOT NULL,
  expired_through BIGINT NOT NULL
) ENGINE=InnoDB COMMENT='orderonce';

-- One row, made on first use: the instance that sends webhooks for now.
CREATE TABLE IF NOT EXISTS webhook_lease (
  id         INT NOT NULL PRIMARY KEY,
  holder     BIGINT NOT NULL,
  expires_at DATETIME(6) NOT NULL
) ENGINE=InnoDB COMMENT='orderonce';
