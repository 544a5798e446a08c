package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/bench/rig"
	"github.com/orderonce/orderonce/internal/testrig"
)

const (
	baseBufferPoolMiB = 2048
	bytesPerOrder     = 2048 // with its lines, token, event and stored answer
)

// session is one run of the command, and what its rows share.
type session struct {
	options
	ctx           context.Context
	out, progress io.Writer

	dir            string
	engine         *rig.Engine
	baselineBinary string
	retail         retail
	catalogue      []string // SKUs
}

func (s *session) open() (err error) {
	if s.retail, err = readRetail(s.Retail); err != nil {
		return err
	}
	s.catalogue = newCatalogue(s.retail.skus)
	if s.dir, err = os.MkdirTemp("", "orderonce-bench-"); err != nil {
		return err
	}
	if s.Engine == testrig.SQLite {
		s.Contestants = []string{orderonce}
	}
	if err := s.build(); err != nil {
		return err
	}
	if s.BufferPool == 0 {
		s.BufferPool = baseBufferPoolMiB + s.mostOrders()*bytesPerOrder>>20
	}
	s.engine, err = rig.StartEngine(s.Engine, s.dir, s.BufferPool)
	return err
}

func (s *session) close() {
	if s.engine != nil {
		s.engine.Stop()
	}
	if err := os.RemoveAll(s.dir); err != nil {
		s.logf("%v", err)
	}
}

// mostOrders is the size of the largest database that the chosen rows fill.
func (s *session) mostOrders() (most int) {
	for row, orders := range map[string]int{"aged": s.StoredOrders, "admin": s.AdminOrders, "export": s.AdminOrders, "memory": s.Keys} {
		if s.chose("wide", row) {
			most = max(most, orders)
		}
	}
	return most
}

func (s *session) build() error {
	root, err := testrig.Root()
	if err != nil {
		return err
	}
	headline := slices.ContainsFunc(headlineRows, func(row headlineRow) bool { return s.chose("headline", row.name) })
	wide := slices.ContainsFunc(wideRows, func(row wideRow) bool { return s.chose("wide", row.name) })
	var productErr, baselineErr error
	if s.Binary == "" && (wide || slices.Contains(s.Contestants, orderonce)) {
		s.Binary = filepath.Join(s.dir, "orderonce")
		_, productErr = s.output("go", "build", "-C", root, "-buildvcs=false", "-o", s.Binary, ".")
	}
	if headline && slices.ContainsFunc(s.Contestants, isBaseline) {
		s.baselineBinary = filepath.Join(s.dir, "baseline")
		_, baselineErr = s.output("go", "build", "-C", filepath.Join(root, "bench"), "-buildvcs=false", "-o", s.baselineBinary, "./baseline")
	}
	return errors.Join(productErr, baselineErr)
}

// output runs a program to its end and returns what it printed.
func (s *session) output(program string, args ...string) (string, error) {
	command := exec.CommandContext(s.ctx, program, args...)
	command.Env = defaultsOnly()
	output, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return strings.TrimSpace(string(output)), nil
}

// defaultsOnly is the environment without OrderOnce's settings, so that only --serve-flag changes a default.
func defaultsOnly() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ORDERONCE_") })
}

func (s *session) logf(format string, args ...any) {
	_, _ = fmt.Fprintf(s.progress, format+"\n", args...)
}

func (s *session) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(s.out, format+"\n", args...)
}
