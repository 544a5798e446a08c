package testrig

import (
	"strconv"
	"testing"
)

// Redis is a Redis server that saves nothing, so Kill and Start empty it.
type Redis struct {
	*Process
	URL  string // a --redis value
	Addr string // host:port
}

// StartRedis starts a Redis server for this test alone.
func StartRedis(t testing.TB) *Redis {
	t.Helper()
	port := FreePort()
	addr := Loopback(port)
	return &Redis{URL: "redis://" + addr, Addr: addr, Process: StartProcess(t, &Process{
		Path:  Program(t, "redis-server"),
		Args:  []string{"--bind", "127.0.0.1", "--port", strconv.Itoa(port), "--save", "", "--dir", t.TempDir()},
		Ready: Listening(addr),
	})}
}
