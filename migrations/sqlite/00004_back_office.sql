-- The MySQL script of the same name explains the columns.

-- +goose Up
CREATE TABLE IF NOT EXISTS admin_sessions ( /* orderonce */
  digest     TEXT NOT NULL PRIMARY KEY,
  expires_at DATETIME NOT NULL
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS key_attempts ( /* orderonce */
  token         TEXT NOT NULL,
  outcome       TEXT NOT NULL,
  ordinal       INTEGER NOT NULL,
  customer_id   TEXT NOT NULL,
  sent_by       TEXT NOT NULL,
  earlier_order TEXT NOT NULL,
  times         INTEGER NOT NULL,
  created_at    DATETIME NOT NULL,
  last_at       DATETIME NOT NULL,
  PRIMARY KEY (token, outcome, ordinal)
);
CREATE INDEX key_attempts_by_customer ON key_attempts (customer_id, created_at);
CREATE INDEX key_attempts_by_age ON key_attempts (created_at);

CREATE TABLE IF NOT EXISTS duplicate_counts ( /* orderonce */
  bucket     INTEGER NOT NULL,
  writer     INTEGER NOT NULL,
  replayed   INTEGER NOT NULL,
  changed    INTEGER NOT NULL,
  in_window  INTEGER NOT NULL,
  unrecorded INTEGER NOT NULL,
  PRIMARY KEY (bucket, writer)
);

CREATE TABLE IF NOT EXISTS activity_counts ( /* orderonce */
  bucket     INTEGER PRIMARY KEY,
  waiting    INTEGER NOT NULL,
  used       INTEGER NOT NULL,
  expired    INTEGER NOT NULL,
  voided     INTEGER NOT NULL,
  orders     INTEGER NOT NULL,
  counted_at DATETIME NOT NULL
);
