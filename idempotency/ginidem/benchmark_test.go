package ginidem_test

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/orderonce/orderonce/idempotency"
	"github.com/orderonce/orderonce/idempotency/ginidem"
	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/internal/testrig/gormrig"
)

// BenchmarkAgainstHandWritten sends requests through the wrapper and through the same protocol
// written by hand, in turns, so that both meet the same machine and the same table. A
// ratio below 1 means that the wrapper is faster.
func BenchmarkAgainstHandWritten(b *testing.B) {
	for _, engine := range []testrig.Engine{testrig.SQLite, testrig.MariaDB, testrig.MySQL} {
		for _, kind := range []string{"first", "replay"} {
			b.Run(string(engine)+"/"+kind, func(b *testing.B) {
				sides := bothSides(gormrig.New(b, engine, false).Observer)
				nextKey := rand.Text
				if kind == "replay" {
					nextKey = func() string { return "the same key" }
				}
				compare(b, sides, nextKey)
			})
		}
	}
}

func compare(b *testing.B, sides [2]side, nextKey func() string) {
	var elapsed [2][]time.Duration
	for round := 0; b.Loop(); round++ {
		for turn := range sides {
			i := (round + turn) % 2 // neither always goes first
			start := time.Now()
			sides[i].post(b, nextKey())
			elapsed[i] = append(elapsed[i], time.Since(start))
		}
	}
	var median, total [2]float64
	for i, side := range sides {
		slices.Sort(elapsed[i])
		median[i] = elapsed[i][b.N/2].Seconds()
		for _, one := range elapsed[i] {
			total[i] += one.Seconds()
		}
		b.ReportMetric(median[i]*1e6, side.name+"-median-µs")
		b.ReportMetric(testing.AllocsPerRun(50, func() { side.post(b, nextKey()) }), side.name+"-allocs")
	}
	b.ReportMetric(median[0]/median[1], "median-ratio")
	b.ReportMetric(total[0]/total[1], "mean-ratio")
}

func TestWrapperSendsNoMoreStatementsThanHandWritten(t *testing.T) {
	gormrig.EachServer(t, func(t *testing.T, d gormrig.Database) {
		db, proxy := d.OpenThroughProxy(t)
		var statements atomic.Int64
		proxy.Intercept(func(sent []byte) testrig.Action {
			statements.Add(int64(len(verbs.FindAll(sent, 1))))
			return testrig.Forward
		})
		count := func(s side) int64 {
			statements.Store(0)
			s.post(t, "k")
			return statements.Load()
		}
		// BEGIN, claim, read back, work, store, COMMIT; and a replay stops after the read.
		sides := bothSides(db)
		for _, byHand := range []int64{6, 4} {
			require.Equal(t, byHand, count(sides[1]))
			require.LessOrEqual(t, count(sides[0]), byHand)
		}
		require.Len(t, d.Notes(t), 2)
	})
}

var verbs = regexp.MustCompile(`START TRANSACTION|INSERT INTO|SELECT .* FROM|UPDATE api|COMMIT$|ROLLBACK`)

type side struct {
	name   string
	router http.Handler
}

func bothSides(db *gorm.DB) [2]side {
	guard := ginidem.New(idempotency.New(db, idempotency.Options{}), signedInUser, ginidem.Options{})
	router := gin.New()
	router.POST("/wrapped", guard.Wrap(wrapped))
	router.POST("/hand", handWritten(db))
	return [2]side{{"wrapped", router}, {"hand", router}}
}

func (s side) post(t testing.TB, key string) {
	// As under a real server, the context can be cancelled, which the drivers pay to watch.
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/"+s.name, strings.NewReader(`{"to":"bob","amount":250,"memo":"for the train tickets"}`))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", key)
	answer := httptest.NewRecorder()
	s.router.ServeHTTP(answer, request)
	if answer.Code != http.StatusCreated {
		t.Fatalf("%s answered %d %s", s.name, answer.Code, answer.Body)
	}
}

type payment struct {
	To     string `json:"to"`
	Amount int64  `json:"amount"`
	Memo   string `json:"memo"`
}

func wrapped(c *gin.Context, tx *gorm.DB) error {
	var sent payment
	if err := c.ShouldBindJSON(&sent); err != nil {
		return err
	}
	c.JSON(http.StatusCreated, sent)
	return gormrig.Note(tx, sent.Memo)
}

var errReplay = errors.New("replay")

// handWritten is the protocol as a careful team would write it for one endpoint. It hashes the
// bound struct, and has no wait limit, retries or size limits to pay for.
func handWritten(db *gorm.DB) gin.HandlerFunc {
	claim := `INSERT INTO api_idempotency (scope, idempotency_key, request_hash, owner_token, status, http_status, content_type, created_at, expires_at)
		VALUES (?, ?, ?, ?, 'pending', 0, '', ?, ?) ON DUPLICATE KEY UPDATE status = status`
	if db.Name() == "sqlite" {
		claim = strings.Replace(claim, "DUPLICATE KEY UPDATE status = status", "CONFLICT DO NOTHING", 1)
	}
	return func(c *gin.Context) {
		var sent payment
		if c.BindJSON(&sent) != nil {
			return
		}
		body, _ := json.Marshal(sent)
		scope, key := c.Request.Method+" "+c.Request.URL.Path+" "+signedInUser(c), c.GetHeader("Idempotency-Key")
		hash, owner, now := sha256.Sum256(append([]byte(scope), body...)), rand.Text(), time.Now().UTC()
		status, mediaType := http.StatusCreated, "application/json; charset=utf-8"

		err := db.WithContext(c.Request.Context()).Transaction(func(tx *gorm.DB) error {
			if err := tx.Exec(claim, scope, key, hash[:], owner, now, now.Add(24*time.Hour)).Error; err != nil {
				return err
			}
			var (
				storedHash, storedBody  []byte
				storedOwner, storedType string
				storedStatus            int
			)
			err := tx.Raw("SELECT request_hash, owner_token, http_status, content_type, response_body FROM api_idempotency WHERE idempotency_key = ? AND scope = ?",
				key, scope).Row().Scan(&storedHash, &storedOwner, &storedStatus, &storedType, &storedBody)
			switch {
			case err != nil:
				return err
			case !bytes.Equal(storedHash, hash[:]):
				return idempotency.ErrKeyReused
			case storedOwner != owner:
				status, mediaType, body = storedStatus, storedType, storedBody
				return errReplay
			}
			if err := gormrig.Note(tx, sent.Memo); err != nil {
				return err
			}
			return tx.Exec("UPDATE api_idempotency SET status = 'completed', http_status = ?, content_type = ?, response_body = ? WHERE idempotency_key = ? AND scope = ?",
				status, mediaType, body, key, scope).Error
		})
		if errors.Is(err, errReplay) {
			c.Header("Idempotent-Replayed", "true")
		} else if err != nil {
			c.String(http.StatusInternalServerError, err.Error())
			return
		}
		c.Data(status, mediaType, body)
	}
}
