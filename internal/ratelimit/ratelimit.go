// Package ratelimit limits how often each of many parties may do something, in bounded memory.
package ratelimit

import (
	"hash/maphash"
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
)

// maxParties take about 10 MB. The one forgotten beyond that is the one quiet for longest.
const maxParties = 50_000

// Limiter allows each party a burst of its whole allowance, which refills evenly over a minute.
type Limiter struct {
	perMinute int
	seed      maphash.Seed
	buckets   *lru.Cache[uint64, *rate.Limiter]
}

// New returns a limiter. With an allowance of 0 it allows everything.
func New(perMinute int) *Limiter {
	buckets, _ := lru.New[uint64, *rate.Limiter](maxParties) // fails only for a size below 1
	return &Limiter{perMinute: perMinute, seed: maphash.MakeSeed(), buckets: buckets}
}

// Take uses up one of the party's allowance and returns 0, or returns how long to wait for one.
func (l *Limiter) Take(party string) time.Duration {
	if l.perMinute == 0 {
		return 0
	}
	id := maphash.String(l.seed, party)
	bucket, known := l.buckets.Get(id)
	if !known {
		bucket = rate.NewLimiter(rate.Limit(l.perMinute)/60, l.perMinute)
		if first, raced, _ := l.buckets.PeekOrAdd(id, bucket); raced {
			bucket = first
		}
	}
	if bucket.Allow() {
		return 0
	}
	return time.Minute / time.Duration(l.perMinute)
}

// Network names the party behind an IP address. One IPv6 subscriber has a whole /64.
func Network(address string) string {
	ip, err := netip.ParseAddr(address)
	if err != nil || !ip.Unmap().Is6() {
		return address
	}
	return netip.PrefixFrom(ip.WithZone(""), 64).Masked().String()
}
