package cmd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// The limits that keep a slow client from holding a connection.
const (
	headerTimeout  = 10 * time.Second
	requestTimeout = 60 * time.Second
	idleTimeout    = 120 * time.Second
	maxHeaderBytes = 64 << 10
)

// workTime covers a write's wait for its batch and the batch itself.
const workTime = 20 * time.Second

// serveUntilDone serves until ctx ends, then lets the requests in flight finish. Besides its
// own work, a request may wait for an earlier copy.
func serveUntilDone(ctx context.Context, listener net.Listener, handler http.Handler, wait time.Duration, log *slog.Logger) error {
	answerTime := wait + workTime
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      requestTimeout + answerTime,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	log.InfoContext(ctx, "stopping")
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerTime)
	defer cancel()
	if err := server.Shutdown(stopping); err != nil {
		return errors.Join(fmt.Errorf("requests were still open %s after the signal, and were cut off; their callers can safely retry", answerTime), server.Close())
	}
	return nil
}
