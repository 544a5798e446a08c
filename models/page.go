package models

import (
	"encoding/base64"
	"strconv"
)

// The sizes of a page.
const (
	DefaultPageSize = 50
	MaxPageSize     = 500
)

// Page is a part of a list.
type Page[T any] struct {
	Data []T `json:"data"`
	// NextCursor is nil on the last page.
	NextCursor *string `json:"next_cursor"`
}

// Paging asks for a page.
type Paging struct {
	Limit int
	// After is the position that a cursor holds, or empty for the first page.
	After string
}

// ErrBadCursor refuses a cursor that the list did not hand out.
var ErrBadCursor = Invalid("cursor", "must be the next_cursor of an earlier page of this list")

// ParsePaging reads the parameters limit and cursor, either of which may be empty.
func ParsePaging(limit, cursor string) (Paging, error) {
	after, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil {
		return Paging{}, ErrBadCursor
	}
	paging := Paging{Limit: DefaultPageSize, After: string(after)}
	if limit != "" {
		if paging.Limit, err = strconv.Atoi(limit); err != nil || paging.Limit < 1 || paging.Limit > MaxPageSize {
			return Paging{}, Invalid("limit", "must be a whole number from 1 to %d", MaxPageSize)
		}
	}
	return paging, nil
}

// Cursor wraps a position in a list for a caller to send back.
func Cursor(position string) *string {
	return new(base64.RawURLEncoding.EncodeToString([]byte(position)))
}

// NewPage makes a page of rows that were fetched with one to spare, which shows that there are more.
func NewPage[T any](rows []T, limit int, position func(T) string) Page[T] {
	if len(rows) <= limit {
		return Page[T]{Data: rows}
	}
	return Page[T]{Data: rows[:limit], NextCursor: Cursor(position(rows[limit-1]))}
}

// MapPage converts the rows of a page.
func MapPage[T, U any](page Page[T], convert func(T) U) Page[U] {
	data := make([]U, len(page.Data))
	for i, row := range page.Data {
		data[i] = convert(row)
	}
	return Page[U]{Data: data, NextCursor: page.NextCursor}
}

// Following asks for the page after the one that handed out the cursor.
func (p Paging) Following(cursor string) Paging {
	after, _ := base64.RawURLEncoding.DecodeString(cursor) // Cursor made it
	return Paging{Limit: p.Limit, After: string(after)}
}
