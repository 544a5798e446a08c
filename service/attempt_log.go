package service

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/models"
)

const (
	// maxHeldAttempts bounds the memory, and the rows that one flush writes.
	maxHeldAttempts = 200
	// maxRowsPerOutcome bounds a key's rows. The last stands for every later attempt too.
	maxRowsPerOutcome = 10
)

// attemptLog takes attempts at the cost of a map lookup, and writes them down later.
// Its zero value is ready to use.
type attemptLog struct {
	mutex   sync.Mutex // never held while waiting for the database
	runs    map[keyOutcome][]models.Attempt
	held    int
	stopped map[bucket]models.Stopped // since the last flush

	flushing sync.Mutex
	waiting  map[keyOutcome][]models.Attempt // for the database to come back
	writer   int64
	totals   map[bucket]models.Stopped
	unsaved  map[bucket]bool
}

type keyOutcome struct {
	Token   string
	Outcome models.Outcome
}

func (l *attemptLog) add(attempt models.Attempt) {
	id, at := keyOutcome{attempt.Token, attempt.Outcome}, attempt.CreatedAt
	attempt.Times, attempt.LastAt = 1, at
	news := models.Stopped{}
	news.Count(attempt.Outcome, 1)

	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.runs == nil {
		l.runs = map[keyOutcome][]models.Attempt{}
	}
	switch run := l.runs[id]; {
	case len(run) < maxRowsPerOutcome && l.held < maxHeldAttempts:
		l.runs[id] = append(run, attempt)
		l.held++
	case len(run) > 0:
		run[len(run)-1].Times++
		run[len(run)-1].LastAt = at
	default:
		news.Unrecorded = 1
	}
	if news != (models.Stopped{}) {
		l.stopped = addStopped(l.stopped, bucketOf(at), news)
	}
}

func addStopped(counts map[bucket]models.Stopped, b bucket, more models.Stopped) map[bucket]models.Stopped {
	if counts == nil {
		counts = map[bucket]models.Stopped{}
	}
	more.Add(counts[b])
	counts[b] = more
	return counts
}

// flush writes what has gathered. With nothing to write, it leaves the database alone.
func (l *attemptLog) flush(db *gorm.DB, now time.Time) error {
	l.flushing.Lock()
	defer l.flushing.Unlock()
	if l.unsaved == nil {
		l.writer, l.unsaved = newClaimID(), map[bucket]bool{}
	}

	l.mutex.Lock()
	if len(l.waiting) == 0 {
		l.waiting, l.runs, l.held = l.runs, nil, 0
	}
	stopped := l.stopped
	l.stopped = nil
	l.mutex.Unlock()

	for b, more := range stopped {
		l.count(b, more)
	}
	err := l.saveAttempts(db, now)
	return errors.Join(err, l.saveTotals(db, now))
}

func (l *attemptLog) count(b bucket, more models.Stopped) {
	l.totals, l.unsaved[b] = addStopped(l.totals, b, more), true
}

// saveAttempts writes at most once. A write that failed may have committed, and to repeat it
// would tell of attempts that were never made.
func (l *attemptLog) saveAttempts(db *gorm.DB, now time.Time) error {
	if len(l.waiting) == 0 {
		return nil
	}
	ids := slices.SortedFunc(maps.Keys(l.waiting), func(a, b keyOutcome) int {
		return cmp.Or(strings.Compare(a.Token, b.Token), cmp.Compare(a.Outcome, b.Outcome))
	})
	ordinals, err := lastOrdinals(db, ids)
	if err != nil {
		return err
	}
	// An ordinal is also taken twice when two instances race, and then too the row stands for both.
	rows := bulk.Into("key_attempts", len(ids), "token", "outcome", "ordinal", "customer_id", "sent_by", "earlier_order", "times", "created_at", "last_at").
		OnConflict(db, "times = times + VALUES(times), last_at = GREATEST(last_at, VALUES(last_at))",
			"DO UPDATE SET times = times + excluded.times, last_at = max(last_at, excluded.last_at)")
	var attempts int64
	for _, id := range ids {
		for i, a := range l.waiting[id] {
			ordinal := min(ordinals[id]+int64(i)+1, maxRowsPerOutcome)
			rows.Add(a.Token, string(a.Outcome), ordinal, a.CustomerID, string(a.SentBy), a.EarlierOrder, a.Times, a.CreatedAt, a.LastAt)
			attempts += a.Times
		}
	}
	l.waiting = nil
	if _, err = rows.Exec(db); err != nil {
		l.count(bucketOf(now), models.Stopped{Unrecorded: attempts})
	}
	return err
}

func lastOrdinals(db *gorm.DB, ids []keyOutcome) (map[keyOutcome]int64, error) {
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = id.Token
	}
	var rows []struct {
		Token   string
		Outcome models.Outcome
		Ordinal int64
	}
	err := db.Raw("SELECT token, outcome, MAX(ordinal) AS ordinal FROM key_attempts WHERE token IN ? GROUP BY token, outcome", keys).Scan(&rows).Error
	ordinals := make(map[keyOutcome]int64, len(rows))
	for _, row := range rows {
		ordinals[keyOutcome{row.Token, row.Outcome}] = row.Ordinal
	}
	return ordinals, err
}

func (l *attemptLog) saveTotals(db *gorm.DB, now time.Time) error {
	rows := bulk.Into("duplicate_counts", len(l.unsaved), "bucket", "writer", "replayed", "changed", "in_window", "unrecorded").
		OrReplace(db, "replayed", "changed", "in_window", "unrecorded")
	for b, total := range l.totals {
		switch {
		case b < bucketOf(now.Add(-HistoryKept)):
			delete(l.totals, b)
			delete(l.unsaved, b)
		case l.unsaved[b]:
			rows.Add(int64(b), l.writer, total.Replayed, total.Changed, total.InWindow, total.Unrecorded)
		}
	}
	_, err := rows.Exec(db)
	if err == nil {
		clear(l.unsaved)
	}
	return err
}
