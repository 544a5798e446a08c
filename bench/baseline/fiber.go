package main

import (
	"net/http"

	"github.com/gofiber/fiber/v3"
	"github.com/gofiber/fiber/v3/middleware/idempotency"
)

// serveFiber puts Fiber's idempotency middleware, with its in-memory store, over a plain transaction.
// Its answers are lost on a restart, are not shared between instances, and are replayed even to a changed request.
func (s *server) serveFiber() error {
	app := fiber.New(fiber.Config{ErrorHandler: func(c fiber.Ctx, err error) error {
		status, body := problem(err)
		return c.Status(status).JSON(body)
	}})
	app.Get("/readyz", func(fiber.Ctx) error { return nil })
	app.Use(func(c fiber.Ctx) error {
		if err := s.authenticate(c.Get("Authorization")); err != nil {
			return err
		}
		err := c.Next()
		if idempotency.IsFromCache(c) {
			c.Set("Idempotent-Replayed", "true")
		}
		return err
	})
	app.Put("/pool/:size", func(c fiber.Ctx) error { return s.resizePool(c.Params("size")) })
	app.Post("/orders", idempotency.New(idempotency.Config{KeyHeader: "Idempotency-Key"}), func(c fiber.Ctx) error {
		p, err := parsePurchase(c.Get("Idempotency-Key"), c.Get("X-Customer-Id"), c.Body())
		if err != nil {
			return err
		}
		answer, err := s.placeAlone(p)
		if err != nil {
			return err
		}
		c.Location("/orders/" + p.key)
		return c.Status(http.StatusCreated).Type("json").Send(answer)
	})
	return app.Listen(s.Listen, fiber.ListenConfig{DisableStartupMessage: true})
}
