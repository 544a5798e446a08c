//go:build linux

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

// UpstreamsHeader is added by nginx. It lists, with commas, each instance that was sent the request.
const UpstreamsHeader = "X-Upstreams"

// Resending makes nginx pass a POST to the next instance when one fails or is slow, as a new request.
const Resending = `
	proxy_next_upstream error timeout http_503 non_idempotent;
	proxy_read_timeout 2s;
	proxy_set_header X-Request-Id $request_id;
	proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;`

// StartNginx puts a real nginx before the given addresses and returns its URL. The directives
// go in its one location, and may use the cache zone "answers".
func StartNginx(t testing.TB, directives string, upstreams ...string) string {
	t.Helper()
	addr := testrig.Loopback(testrig.FreePort())
	var servers strings.Builder
	for _, upstream := range upstreams {
		fmt.Fprintf(&servers, "server %s max_fails=0; ", upstream)
	}
	RunNginx(t, addr, fmt.Sprintf(`
		proxy_cache_path cache keys_zone=answers:1m;
		upstream shop { %s keepalive 64; }
		server {
			listen %s;
			location / {
				proxy_pass http://shop;
				proxy_http_version 1.1;
				proxy_set_header Connection "";
				add_header %s $upstream_addr always;
				%s
			}
		}`, &servers, addr, UpstreamsHeader, directives))
	return "http://" + addr
}

// RunNginx starts a real nginx with the given content in its http block, and waits until it listens on addr.
func RunNginx(t testing.TB, addr, httpBlock string) {
	t.Helper()
	var paths strings.Builder
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		fmt.Fprintf(&paths, "%s_temp_path %[1]s; ", kind)
	}
	dir := t.TempDir()
	config := filepath.Join(dir, "nginx.conf")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `
		daemon off; master_process off; pid pid; error_log stderr crit;
		events { worker_connections 4096; }
		http {
			access_log off; %s
			%s
		}`, &paths, httpBlock), 0o600))
	testrig.StartProcess(t, &testrig.Process{
		Path:  testrig.Program(t, "nginx"),
		Args:  []string{"-p", dir, "-c", config, "-e", "stderr"},
		Ready: testrig.Listening(addr),
	})
}
