package cmd

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"

	"github.com/orderonce/orderonce/handlers"
	"github.com/orderonce/orderonce/internal/auth"
	"github.com/orderonce/orderonce/internal/logging"
	"github.com/orderonce/orderonce/internal/metrics"
	"github.com/orderonce/orderonce/internal/redismarks"
	"github.com/orderonce/orderonce/internal/webhook"
	"github.com/orderonce/orderonce/service"
)

func (c *serveCommand) Run(ctx context.Context, console console) error {
	tuneCollector(ctx)
	log, meters := c.newLog(console.err), metrics.New()
	slog.SetDefault(log) // for libraries that log

	config, err := c.serviceConfig(log, meters)
	if err != nil {
		return err
	}
	if config.Redis != nil {
		defer config.Redis.Close()
	}
	db, err := c.open(ctx, !c.NoMigrate)
	if err != nil {
		return err
	}
	defer db.Close()
	orders := service.New(db, config)

	// Background work outlasts ctx, until the last request has been answered.
	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stopBackground()
	invented := c.inventSecrets()
	handler, err := c.newHandler(background, orders, log, meters)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	url := "http://" + listener.Addr().String()
	fmt.Fprint(console.out, invented)
	if c.Demo {
		if err := c.startDemo(ctx, orders, console, url); err != nil {
			return err
		}
	}
	workers.Go(func() { orders.Run(background) })
	c.warnOfShutDoors(ctx, log)
	log.InfoContext(ctx, "listening", "url", url, "version", version())
	return serveUntilDone(ctx, listener, handler, c.Wait, log)
}

var logLevels = map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}

func (c *serveCommand) newLog(out io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: logLevels[c.LogLevel]}
	if c.LogFormat == "text" {
		return logging.New(slog.NewTextHandler(out, options))
	}
	return logging.New(slog.NewJSONHandler(out, options))
}

// inventSecrets opens, on loopback only, the doors that were given no secret, and returns the
// lines that tell the operator.
func (c *serveCommand) inventSecrets() (lines string) {
	if !c.onLoopback() {
		return ""
	}
	if len(c.APIKey) == 0 {
		c.APIKey = []string{rand.Text()}
		lines += fmt.Sprintln("API key for this run:", c.APIKey[0])
	}
	if c.AdminPassword == "" {
		c.AdminPassword = rand.Text()
		lines += fmt.Sprintln("Admin password for this run:", c.AdminPassword)
	}
	return lines
}

func (c *serveCommand) warnOfShutDoors(ctx context.Context, log *slog.Logger) {
	if len(c.APIKey) == 0 {
		log.WarnContext(ctx, "without --api-key, no back end can call and /metrics is shut")
	}
	if c.AdminPassword == "" {
		log.WarnContext(ctx, "without --admin-password, the admin pages are shut")
	}
}

func (c *serveCommand) serviceConfig(log *slog.Logger, meters *metrics.Metrics) (config service.Config, err error) {
	config = service.Config{
		Currency:        c.Currency,
		TokenTTL:        c.TokenTTL,
		Retention:       c.Retention,
		SweepInterval:   c.SweepInterval,
		Wait:            c.Wait,
		DuplicateWindow: c.DuplicateWindow,
		DuplicateMatch:  service.Match(c.DuplicateMatch),
		Log:             log,
		ObserveBatch:    meters.ObserveBatch,
	}
	if c.WebhookURL != "" {
		if config.Webhook, err = webhook.New(c.WebhookURL, c.WebhookSecret); err != nil {
			return config, err
		}
	}
	if c.Redis != "" && c.DuplicateWindow > 0 {
		config.Redis, err = redismarks.Open(c.Redis, c.DuplicateWindow, log)
	}
	return config, err
}

func (c *serveCommand) newHandler(ctx context.Context, orders *service.Service, log *slog.Logger, meters *metrics.Metrics) (http.Handler, error) {
	jwts, err := auth.NewJWTs(ctx, auth.JWTConfig{Secret: c.JWTSecret, JWKSURL: c.JWKSURL, Issuer: c.JWTIssuer, Audience: c.JWTAudience})
	if err != nil {
		return nil, fmt.Errorf("--jwks-url must be the address of a JSON Web Key Set, often /.well-known/jwks.json: %w", err)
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
		Metrics:           meters,
	})
}
