package cmd

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/orderonce/orderonce/handlers"
	"github.com/orderonce/orderonce/internal/auth"
	"github.com/orderonce/orderonce/internal/redismarks"
	"github.com/orderonce/orderonce/service"
)

const stopTimeout = 25 * time.Second

func (c *serveCommand) Run(ctx context.Context, console console) error {
	// The heap is small and short-lived, so the default would collect many times a second.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	log := slog.New(slog.NewJSONHandler(console.err, nil))
	c.inventSecrets(console)

	db, err := c.open(ctx, !c.NoMigrate)
	if err != nil {
		return err
	}
	defer db.Close()
	config := c.serviceConfig(log)
	if c.Redis != "" && c.DuplicateWindow > 0 {
		if config.Redis, err = redismarks.Open(c.Redis, c.DuplicateWindow, log); err != nil {
			return err
		}
		defer config.Redis.Close()
	}
	orders := service.New(db, config)

	// Background work outlasts ctx, until the last request has been answered.
	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stopBackground()
	handler, err := c.newHandler(background, orders, log)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	if c.Demo {
		if err := c.startDemo(ctx, orders, console, "http://"+listener.Addr().String()); err != nil {
			return err
		}
	}
	workers.Go(func() { orders.Run(background) })
	log.InfoContext(ctx, "listening", "url", "http://"+listener.Addr().String())
	return serveUntilDone(ctx, listener, handler, log)
}

// inventSecrets opens, on loopback only, the doors that were given no secret.
func (c *serveCommand) inventSecrets(console console) {
	if !c.onLoopback() {
		return
	}
	if len(c.APIKey) == 0 {
		c.APIKey = []string{rand.Text()}
		fmt.Fprintln(console.out, "API key for this run:", c.APIKey[0])
	}
	if c.AdminPassword == "" {
		c.AdminPassword = rand.Text()
		fmt.Fprintln(console.out, "Admin password for this run:", c.AdminPassword)
	}
}

func (c *serveCommand) serviceConfig(log *slog.Logger) service.Config {
	return service.Config{
		Currency:        c.Currency,
		TokenTTL:        c.TokenTTL,
		Retention:       c.Retention,
		SweepInterval:   c.SweepInterval,
		Wait:            c.Wait,
		DuplicateWindow: c.DuplicateWindow,
		DuplicateMatch:  service.Match(c.DuplicateMatch),
		Log:             log,
	}
}

func (c *serveCommand) newHandler(ctx context.Context, orders *service.Service, log *slog.Logger) (http.Handler, error) {
	jwts, err := auth.NewJWTs(ctx, auth.JWTConfig{Secret: c.JWTSecret, JWKSURL: c.JWKSURL, Issuer: c.JWTIssuer, Audience: c.JWTAudience})
	if err != nil {
		return nil, err
	}
	return handlers.New(orders, handlers.Config{
		APIKeys:           c.APIKey,
		AdminPassword:     c.AdminPassword,
		JWTs:              jwts,
		Guests:            c.Guests || c.Demo,
		BackendOnlyOrders: c.BackendOnlyOrders,
		CORSOrigins:       c.CORSOrigin,
		TrustedProxies:    c.TrustedProxy,
		RateLimit:         c.RateLimit,
		Demo:              c.Demo,
		Log:               log,
	})
}

// serveUntilDone serves until ctx ends, then lets the requests in flight finish.
func serveUntilDone(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       60 * time.Second,
		WriteTimeout:      90 * time.Second,
		IdleTimeout:       120 * time.Second,
		MaxHeaderBytes:    64 << 10,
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
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	return server.Shutdown(stopping)
}
