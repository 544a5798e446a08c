package client

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"sync"

	"github.com/google/uuid"
)

// NewKey returns a random UUID, to be used as the key of one order. It needs no
// network and never expires.
func NewKey() string { return uuid.NewString() }

var tokenShape = regexp.MustCompile(`^[0-9A-Za-z]{21}$`)

// normalKey spells a key as the service does, so that one key is one pending order.
func normalKey(key string) (string, error) {
	if tokenShape.MatchString(key) {
		return key, nil
	}
	if id, err := uuid.Parse(key); err == nil && id != uuid.Nil {
		return id.String(), nil
	}
	return "", fmt.Errorf("client: %q is neither an order token nor a UUID; get a key from Token or NewKey", key)
}

// keyLocks makes "load, then save" one step for each key, while a back end's
// other orders go on being saved side by side.
type keyLocks [64]sync.Mutex

func (l *keyLocks) lock(key string) (unlock func()) {
	mutex := &l[int(crc32.ChecksumIEEE([]byte(key))%uint32(len(l)))]
	mutex.Lock()
	return mutex.Unlock
}
