// Package load is an HTTP/1.1 load generator for loopback servers. It shares its cores with
// what it measures, so it writes raw bytes to keep-alive connections and reuses its buffers.
package load

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http/httputil"
	"net/netip"
	"slices"
	"strconv"
	"time"
)

// Conn is one keep-alive connection. A request is begun with Start and finished with Send.
type Conn struct {
	// Scratch is spare space in which a script may build a body.
	Scratch []byte

	socket  net.Conn
	reader  *bufio.Reader
	host    string
	request []byte
	answer  Answer
}

// Answer is a response. It is valid until the connection's next Send.
type Answer struct {
	Status     int
	Body       []byte
	Replayed   bool
	RetryAfter time.Duration
	Cookie     string // name=value
}

func dial(address netip.AddrPort) (*Conn, error) {
	if !address.Addr().IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address", address)
	}
	socket, err := net.DialTimeout("tcp", address.String(), patience)
	if err != nil {
		return nil, err
	}
	return &Conn{socket: socket, reader: bufio.NewReader(socket), host: address.String()}, nil
}

// Start begins a request.
func (c *Conn) Start(method, path string) {
	c.request = c.request[:0]
	c.write(method, " ", path, " HTTP/1.1\r\nHost: ", c.host, "\r\n")
}

// Header adds a header to the request.
func (c *Conn) Header(name, value string) {
	c.write(name, ": ", value, "\r\n")
}

// Send finishes the request with a JSON body, or none, and waits for the answer.
func (c *Conn) Send(body []byte) (*Answer, error) {
	if body != nil {
		c.write("Content-Type: application/json\r\nContent-Length: ")
		c.request = strconv.AppendInt(c.request, int64(len(body)), 10)
		c.write("\r\n")
	}
	c.write("\r\n")
	c.request = append(c.request, body...)
	return c.Resend()
}

// Resend sends the last request again.
func (c *Conn) Resend() (*Answer, error) {
	if _, err := c.socket.Write(c.request); err != nil {
		return nil, err
	}
	if err := c.read(); err != nil {
		return nil, fmt.Errorf("read the answer: %w", err)
	}
	return &c.answer, nil
}

// Expect is Send, with any other status as an error.
func (c *Conn) Expect(status int, body []byte) (*Answer, error) {
	answer, err := c.Send(body)
	if err == nil && answer.Status != status {
		line, _, _ := bytes.Cut(c.request, []byte(" HTTP/"))
		return nil, fmt.Errorf("%s: want %d, got %d: %.300s", line, status, answer.Status, answer.Body)
	}
	return answer, err
}

func (c *Conn) write(parts ...string) {
	for _, part := range parts {
		c.request = append(c.request, part...)
	}
}

func (c *Conn) read() error {
	c.answer = Answer{Body: c.answer.Body[:0]}
	length, chunked, err := c.readHead()
	if err != nil {
		return err
	}
	if !chunked {
		c.answer.Body = slices.Grow(c.answer.Body, length)[:length]
		_, err = io.ReadFull(c.reader, c.answer.Body)
		return err
	}
	body := bytes.NewBuffer(c.answer.Body)
	if _, err = body.ReadFrom(httputil.NewChunkedReader(c.reader)); err != nil {
		return err
	}
	c.answer.Body = body.Bytes()
	_, err = c.reader.Discard(len("\r\n")) // the end of an empty trailer
	return err
}

func (c *Conn) readHead() (length int, chunked bool, err error) {
	line, err := c.reader.ReadSlice('\n')
	if err != nil {
		return 0, false, err
	}
	if len(line) < len("HTTP/1.1 200") {
		return 0, false, fmt.Errorf("bad status line %q", line)
	}
	c.answer.Status, err = strconv.Atoi(string(line[len("HTTP/1.1 "):len("HTTP/1.1 200")]))
	for err == nil {
		if line, err = c.reader.ReadSlice('\n'); err != nil {
			break
		}
		name, value, isHeader := bytes.Cut(line, []byte(":"))
		if !isHeader {
			break
		}
		value = bytes.TrimSpace(value)
		switch string(name) { // net/http and fasthttp both send canonical names
		case "Content-Length":
			length, err = strconv.Atoi(string(value))
		case "Transfer-Encoding":
			chunked = true
		case "Idempotent-Replayed":
			c.answer.Replayed = string(value) == "true"
		case "Retry-After":
			var seconds int
			seconds, err = strconv.Atoi(string(value))
			c.answer.RetryAfter = time.Duration(seconds) * time.Second
		case "Set-Cookie":
			cookie, _, _ := bytes.Cut(value, []byte(";"))
			c.answer.Cookie = string(cookie)
		}
	}
	return length, chunked, err
}
