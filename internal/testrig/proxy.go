package testrig

import (
	"bytes"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Action is what a Proxy does with a request.
type Action int

// The actions of a Proxy.
const (
	Forward     Action = iota // pass the request on
	DropRequest               // close the connection; the server never sees the request
	DropReply                 // pass the request on, wait for the server's reply, and close instead of returning it
	CutInFlight               // pass the request on and close at once, while the server works on it
	HoldRequest               // keep the request until Release; other connections go on
)

// Commit matches a COMMIT on MySQL's wire, and not the word inside READ COMMITTED.
const Commit = "\x03COMMIT"

// Proxy is a TCP proxy that breaks connections on demand. To put it before a database:
//
//	proxy := testrig.NewProxy(t, testrig.HostOf(t, database))
//	instance := testrig.Serve(t, proxy.Route(database))
//	dropped := proxy.Once(testrig.Commit, testrig.DropReply)
//
// A request is the bytes of one read from the client. For MySQL and Redis without TLS, whose
// clients write a command and wait, that is one command, or the next part of a large one.
type Proxy struct {
	Addr string // host:port to connect to

	target string
	mu     sync.Mutex
	links  map[*link]bool
	count  int // of links ever made
	decide func(connection int, request []byte) Action
	down   bool
	frozen bool
	// released is closed and replaced by Release.
	released chan struct{}
}

// link is one client's connection and its twin to the server.
type link struct {
	id             int
	client, server net.Conn
	dropReply      atomic.Bool
	closed         chan struct{}
	close          func()
}

// NewProxy starts a proxy to target, a host:port. It stops when the test ends.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", Loopback(0))
	must(t, err)
	p := &Proxy{Addr: listener.Addr().String(), target: target, links: map[*link]bool{}, released: make(chan struct{})}
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { p.serve(client) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		p.Down()
		running.Wait()
	})
	return p
}

// Route returns a URL with the proxy in place of its target.
func (p *Proxy) Route(location string) string {
	return strings.Replace(location, p.target, p.Addr, 1)
}

// Intercept has decide choose the action for every request, one call at a time. Nil forwards them all.
// decide must not keep the slice or call the proxy.
func (p *Proxy) Intercept(decide func(request []byte) Action) {
	p.InterceptEach(func(_ int, request []byte) Action {
		if decide == nil {
			return Forward
		}
		return decide(request)
	})
}

// InterceptEach is Intercept with the number of each request's connection, counted from 1.
func (p *Proxy) InterceptEach(decide func(connection int, request []byte) Action) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.decide = decide
}

// Once applies action to the next request that contains text, replacing any earlier Intercept or Once.
// The channel closes when that request arrives.
func (p *Proxy) Once(text string, action Action) <-chan struct{} {
	return p.OnceAfter("", text, action)
}

// OnceAfter is Once for a connection that has sent earlier. Given a key and Commit, it picks that
// key's transaction out from the background work.
func (p *Proxy) OnceAfter(earlier, text string, action Action) <-chan struct{} {
	seen, done, armed := make(chan struct{}), false, map[int]bool{}
	p.InterceptEach(func(connection int, request []byte) Action {
		if done {
			return Forward
		}
		armed[connection] = armed[connection] || Holds(request, earlier)
		if !armed[connection] || !Holds(request, text) {
			return Forward
		}
		done = true
		close(seen)
		return action
	})
	return seen
}

// Holds reports whether a request contains text.
func Holds(request []byte, text string) bool { return bytes.Contains(request, []byte(text)) }

// Hold stops all traffic, on old and new connections, until Release. The server looks frozen.
func (p *Proxy) Hold() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frozen = true
}

// Release lets through what Hold and HoldRequest kept.
func (p *Proxy) Release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frozen = false
	close(p.released)
	p.released = make(chan struct{})
}

// Cut closes every open connection. New ones are accepted.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.close()
	}
}

// Down closes every connection, open or new, until Up. The server looks dead.
func (p *Proxy) Down() {
	p.setDown(true)
	p.Cut()
}

// Up undoes Down.
func (p *Proxy) Up() { p.setDown(false) }

func (p *Proxy) setDown(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = down
}

func (p *Proxy) serve(client net.Conn) {
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{client: client, server: server, closed: make(chan struct{})}
	l.close = sync.OnceFunc(func() {
		close(l.closed)
		_, _ = client.Close(), server.Close()
	})
	p.mu.Lock()
	p.count++
	l.id, p.links[l] = p.count, true
	if p.down {
		l.close()
	}
	p.mu.Unlock()

	var replies sync.WaitGroup
	replies.Go(func() { l.pump(server, p.passReply) })
	l.pump(client, p.passRequest)
	replies.Wait()

	p.mu.Lock()
	delete(p.links, l)
	p.mu.Unlock()
}

// pump hands each read to pass, and closes the link when either fails.
func (l *link) pump(from net.Conn, pass func(l *link, data []byte) bool) {
	defer l.close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !pass(l, buffer[:n]) {
			return
		}
	}
}

func (p *Proxy) passRequest(l *link, request []byte) bool {
	action := Forward
	p.mu.Lock()
	if p.decide != nil {
		action = p.decide(l.id, request)
	}
	held, released := p.frozen || action == HoldRequest, p.released
	p.mu.Unlock()

	if action == DropRequest {
		return false
	}
	if action == DropReply {
		l.dropReply.Store(true)
	}
	return l.send(l.server, request, held, released) && action != CutInFlight
}

func (p *Proxy) passReply(l *link, reply []byte) bool {
	p.mu.Lock()
	held, released := p.frozen, p.released
	p.mu.Unlock()
	return !l.dropReply.Load() && l.send(l.client, reply, held, released)
}

func (l *link) send(to net.Conn, data []byte, held bool, released <-chan struct{}) bool {
	if held {
		select {
		case <-released:
		case <-l.closed:
			return false
		}
	}
	_, err := to.Write(data)
	return err == nil
}
