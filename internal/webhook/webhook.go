// Package webhook posts messages to one receiver, signed per Standard Webhooks.
package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const (
	// Concurrency is how many messages a receiver is sent at once, at most.
	Concurrency = 64

	timeout       = 15 * time.Second
	maxReplyBytes = 64 << 10
	secretPrefix  = "whsec_"
	// 24 bytes in base64, the least that Standard Webhooks allows.
	minSecretLength = 32
)

// Receiver is where webhooks go. It is safe for concurrent use.
type Receiver struct {
	url    string
	signer *standardwebhooks.Webhook
	client *http.Client
}

// New checks the URL and the secret. Its errors repeat neither.
func New(address, secret string) (*Receiver, error) {
	if parsed, err := url.Parse(address); err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("the webhook URL must look like https://warehouse.example/webhooks")
	}
	signer, err := standardwebhooks.NewWebhook(secret)
	if key, prefixed := strings.CutPrefix(secret, secretPrefix); err != nil || !prefixed || len(key) < minSecretLength {
		return nil, errors.New(`the webhook secret must be whsec_ and 24 or more random bytes in base64; make one with: echo "whsec_$(openssl rand -base64 32)"`)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost, transport.MaxResponseHeaderBytes, transport.DisableCompression = Concurrency, maxReplyBytes, true
	return &Receiver{url: address, signer: signer, client: &http.Client{
		Transport: transport,
		Timeout:   timeout,
		// A redirect would take customers' data to an address that nobody configured.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Send makes one attempt, and succeeds if the answer is 2xx. Its error may be logged and
// shown: it holds nothing of the URL, which may carry a secret, and no words of the receiver's.
func (r *Receiver) Send(ctx context.Context, id string, body []byte) error {
	now := time.Now()
	signature, err := r.signer.Sign(id, now, body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(body))
	if err != nil {
		return withoutSecrets(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "OrderOnce")
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	request.Header["Idempotency-Key"] = nil // not sent; lets net/http resend on a connection that had gone stale
	response, err := r.client.Do(request)
	if err != nil {
		return withoutSecrets(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxReplyBytes) // so that the connection can be used again
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the receiver answered %d", response.StatusCode)
	}
	return nil
}

// Close drops the idle connections.
func (r *Receiver) Close() { r.client.CloseIdleConnections() }

// withoutSecrets names the kind of a failure, since net/http's own text quotes the URL and the reply.
func withoutSecrets(err error) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the receiver's host name could not be resolved")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the receiver's TLS certificate is not trusted, has expired or is another host's")
	}
	if refusal, ok := errors.AsType[*os.SyscallError](err); ok {
		return fmt.Errorf("the connection failed: %w", refusal.Err)
	}
	if os.IsTimeout(err) {
		return fmt.Errorf("the receiver did not answer within %v", timeout)
	}
	return errors.New("the receiver hung up, or did not speak the URL's protocol")
}
