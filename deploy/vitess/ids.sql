-- Sequences for the unsharded keyspace orderonce_ids. They stand in for AUTO_INCREMENT, which counts
-- on each shard alone. When moving an existing database, set each next_id above its table's highest id.

CREATE TABLE orders_seq (id INT PRIMARY KEY, next_id BIGINT, cache BIGINT) COMMENT 'vitess_sequence';
INSERT INTO orders_seq (id, next_id, cache) VALUES (0, 1, 10000);

CREATE TABLE api_idempotency_seq (id INT PRIMARY KEY, next_id BIGINT, cache BIGINT) COMMENT 'vitess_sequence';
INSERT INTO api_idempotency_seq (id, next_id, cache) VALUES (0, 1, 10000);

CREATE TABLE event_outbox_seq (id INT PRIMARY KEY, next_id BIGINT, cache BIGINT) COMMENT 'vitess_sequence';
INSERT INTO event_outbox_seq (id, next_id, cache) VALUES (0, 1, 10000);
