package service

import (
	"context"
	"errors"
	"time"

	"github.com/orderonce/orderonce/internal/bulk"
)

// expiredTokenRetention is how long staff can still see a token that was never used.
const expiredTokenRetention = 7 * 24 * time.Hour

// The rows of used and voided keys are never swept: they are what keeps a key spent.
var (
	expireTokens = bulk.Sweep{Table: "order_tokens", Key: "token", Set: "state = 'expired'",
		Where: "source = 'issued' AND state = 'issued' AND created_at <= ? AND expires_at <= ?"}
	deleteTokens = bulk.Sweep{Table: "order_tokens", Key: "token",
		Where: "source = 'issued' AND state = 'expired' AND created_at <= ? AND expires_at <= ?"}
	deleteMarks = bulk.Sweep{Table: "window_marks", Key: "mark", Where: "expires_at < ?"}
)

// Sweep clears away what is past its time, in short transactions, until it has caught up.
// Several instances may sweep at once.
func (s *Service) Sweep(ctx context.Context) error {
	now := s.now()
	longAgo := now.Add(-expiredTokenRetention)
	failure := func(_ int64, err error) error { return err }
	return errors.Join(
		failure(s.orderAnswers.Sweep(ctx)),
		failure(deleteMarks.Run(ctx, s.db.Write, now)),
		// The bound on created_at follows from the one on expires_at, and has an index.
		failure(expireTokens.Run(ctx, s.db.Write, now.Add(-s.config.TokenTTL), now)),
		failure(deleteTokens.Run(ctx, s.db.Write, longAgo, longAgo)),
		s.sweepEvents(ctx),
		s.sweepBackOffice(ctx),
	)
}
