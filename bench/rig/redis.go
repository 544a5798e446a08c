package rig

import (
	"path/filepath"
	"strconv"

	"github.com/orderonce/orderonce/internal/testrig"
)

// StartRedis runs redis-server from PATH, with nothing kept on disk, and returns its URL.
func StartRedis(dir string) (*testrig.Process, string, error) {
	port := testrig.FreePort()
	redis := &testrig.Process{
		Path:    "redis-server",
		Args:    []string{"--bind", "127.0.0.1", "--port", strconv.Itoa(port), "--save", "", "--dir", dir},
		LogFile: filepath.Join(dir, "redis.log"),
		Ready:   testrig.Listening(testrig.Loopback(port)),
	}
	return redis, "redis://" + testrig.Loopback(port), redis.Launch()
}
