package transfer

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/bulk"
)

// What is held in memory at once, give or take a row.
const (
	batchRows  = 2000
	batchBytes = 4 << 20
)

// Table copies a table into an empty one with the same columns, reads that back, and fails
// unless every value is the same. Nothing else may write to either meanwhile.
func Table(ctx context.Context, from, to *gorm.DB, table string) (rows int64, err error) {
	from, to = from.WithContext(ctx), to.WithContext(ctx)
	var columns []string
	if err := from.Raw("SELECT name FROM pragma_table_info(?)", table).Scan(&columns).Error; err != nil {
		return 0, err
	}
	query := "SELECT " + strings.Join(columns, ",") + " FROM " + table

	var sent, stored digest
	var batch *bulk.Insert
	var size int
	flush := func() (err error) {
		if batch != nil {
			_, err = batch.Exec(to)
		}
		batch, size = bulk.Into(table, batchRows, columns...), 0
		return err
	}
	err = eachRow(from, query, len(columns), func(row []any) error {
		if batch == nil || batch.Len() == batchRows || size > batchBytes {
			if err := flush(); err != nil {
				return err
			}
		}
		size += sent.add(row)
		batch.Add(row...)
		return nil
	})
	if err == nil {
		err = flush()
	}
	if err == nil {
		err = eachRow(to, query, len(columns), func(row []any) error {
			stored.add(row)
			return nil
		})
	}
	if err == nil && stored != sent {
		err = fmt.Errorf("the target's %d rows are not the same as the source's %d", stored.rows, sent.rows)
	}
	return sent.rows, err
}

// eachRow streams a query's rows. It reuses the slice, but not the values in it.
func eachRow(db *gorm.DB, query string, columns int, visit func(row []any) error) error {
	rows, err := db.Raw(query).Rows()
	if err != nil {
		return err
	}
	defer rows.Close()
	row, targets := make([]any, columns), make([]any, columns)
	for i := range row {
		targets[i] = &row[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return rows.Err()
}

// digest adds up the hashes of rows, so that it does not depend on their order.
type digest struct {
	rows int64
	sum  [sha256.Size / 8]uint64
}

// add returns about how many bytes the row holds.
func (d *digest) add(row []any) (size int) {
	hash := sha256.New()
	for _, value := range row {
		// The two drivers give the same value different types.
		switch typed := value.(type) {
		case nil:
			fmt.Fprint(hash, "null,")
			continue
		case []byte:
			value = string(typed)
		case time.Time:
			value = typed.UnixMicro()
		case bool:
			if value = 0; typed {
				value = 1
			}
		}
		text := fmt.Sprint(value)
		fmt.Fprintf(hash, "%d:%s,", len(text), text)
		size += len(text)
	}
	sum := hash.Sum(nil)
	for i := range d.sum {
		d.sum[i] += binary.BigEndian.Uint64(sum[8*i:])
	}
	d.rows++
	return size
}
