package main

import "time"

// schema has only the indexes that a shop needs: an order by its number, a customer's
// orders, an order's lines, and stored answers by key and by expiry.
var schema = []string{
	`CREATE TABLE products (
		sku VARBINARY(256) PRIMARY KEY, name VARCHAR(255) NOT NULL,
		price BIGINT NOT NULL, currency CHAR(3) NOT NULL, stock BIGINT NOT NULL
	) CHARSET utf8mb4`,
	`CREATE TABLE orders (
		id BIGINT AUTO_INCREMENT PRIMARY KEY, order_no VARBINARY(36) NOT NULL, customer_id VARBINARY(512) NOT NULL,
		status VARCHAR(16) NOT NULL, currency CHAR(3) NOT NULL, total BIGINT NOT NULL, created_at DATETIME(6) NOT NULL,
		UNIQUE (order_no), INDEX (customer_id)
	) CHARSET utf8mb4`,
	`CREATE TABLE order_items (
		order_id BIGINT, line INT, sku VARBINARY(256) NOT NULL, name VARCHAR(255) NOT NULL,
		quantity INT NOT NULL, unit_price BIGINT NOT NULL,
		PRIMARY KEY (order_id, line)
	) CHARSET utf8mb4`,
	`CREATE TABLE events (
		id BIGINT AUTO_INCREMENT PRIMARY KEY, type VARCHAR(32) NOT NULL, order_id BIGINT NOT NULL, created_at DATETIME(6) NOT NULL
	) CHARSET utf8mb4`,
	`CREATE TABLE order_tokens (
		token VARBINARY(36) PRIMARY KEY, customer_id VARBINARY(512) NOT NULL, expires_at DATETIME(6) NOT NULL
	)`,
	`CREATE TABLE claims (
		id BIGINT AUTO_INCREMENT PRIMARY KEY, scope VARBINARY(600) NOT NULL, idempotency_key VARBINARY(255) NOT NULL,
		request_hash BINARY(32) NOT NULL, http_status SMALLINT NOT NULL, response_body MEDIUMBLOB, expires_at DATETIME(6) NOT NULL,
		UNIQUE (idempotency_key, scope), INDEX (expires_at)
	)`,
}

type product struct {
	SKU   string
	Name  string
	Price int64
	Stock int64
}

type order struct {
	ID         int64       `json:"-"`
	OrderNo    string      `json:"order_no"`
	CustomerID string      `json:"customer_id"`
	Status     string      `json:"status"`
	Currency   string      `json:"currency"`
	Total      int64       `json:"total"`
	Items      []orderItem `json:"items" gorm:"-"`
	CreatedAt  time.Time   `json:"created_at"`
}

type orderItem struct {
	OrderID   int64  `json:"-"`
	Line      int    `json:"-"`
	SKU       string `json:"sku"`
	Name      string `json:"name"`
	Quantity  int64  `json:"quantity"`
	UnitPrice *int64 `json:"unit_price"`
}

type event struct {
	Type      string
	OrderID   int64
	CreatedAt time.Time
}

type orderToken struct {
	Token      string    `json:"token"`
	CustomerID string    `json:"-"`
	ExpiresAt  time.Time `json:"expires_at"`
}

type claim struct {
	ID             int64
	Scope          string
	IdempotencyKey string
	RequestHash    []byte
	HTTPStatus     int
	ResponseBody   []byte
	ExpiresAt      time.Time
}
