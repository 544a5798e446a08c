-- The MySQL script of the same name explains the columns.

-- +goose Up
CREATE TABLE IF NOT EXISTS events ( /* orderonce */
  position     INTEGER PRIMARY KEY,
  order_no     TEXT NOT NULL,
  status       TEXT NOT NULL,
  version      INTEGER NOT NULL,
  created_at   DATETIME NOT NULL,
  delivery     TEXT NOT NULL,
  attempts     INTEGER NOT NULL DEFAULT 0,
  attempted_at DATETIME,
  failure      TEXT NOT NULL DEFAULT '',
  retry_at     DATETIME
);
CREATE INDEX events_by_order ON events (order_no);
CREATE INDEX events_by_delivery ON events (delivery, position);
CREATE INDEX events_by_retry ON events (retry_at) WHERE retry_at IS NOT NULL;

CREATE TABLE IF NOT EXISTS event_feed ( /* orderonce */
  id              INTEGER PRIMARY KEY,
  last_position   INTEGER NOT NULL,
  expired_through INTEGER NOT NULL
);

CREATE TABLE IF NOT EXISTS webhook_lease ( /* orderonce */
  id         INTEGER PRIMARY KEY,
  holder     INTEGER NOT NULL,
  expires_at DATETIME NOT NULL
);
