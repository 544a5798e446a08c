package txn_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/txn"
)

func TestRedactDropsTheWordsOfEveryServerError(t *testing.T) {
	refusal := func(words string) error {
		return fmt.Errorf("sweep: %w", &mysql.MySQLError{Number: 1105, SQLState: [5]byte([]byte("HY000")), Message: words})
	}
	require.Equal(t, "sweep: MySQL error 1105 (HY000)\nsweep: MySQL error 1105 (HY000)", txn.Redact(errors.Join(refusal("one"), refusal("two"))))
}
