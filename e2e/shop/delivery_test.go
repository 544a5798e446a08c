package shop_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

const typedCheckout = `
import { Checkout, type Order } from "orderonce-client";

const checkout = new Checkout({ url: "/orders-api" });
const outcome = await checkout.place({ items: [{ sku: "MUG", quantity: 1 }] });
export const order: Order | null = outcome.status === "placed" ? outcome.order : null;
// @ts-expect-error: a quantity is a number
await checkout.place({ items: [{ sku: "MUG", quantity: "1" }] });
`

func TestClientPacksWithItsTypes(t *testing.T) {
	npm := testrig.Program(t, "npm")
	root, err := testrig.Root()
	require.NoError(t, err)
	tsc := filepath.Join(root, "node_modules", ".bin", "tsc")
	if _, err := os.Stat(tsc); err != nil {
		testrig.Missing(t, "TypeScript (run npm ci)")
	}
	run := func(dir, program string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return strings.TrimSpace(string(output))
	}

	project := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(project, "package.json"), []byte(`{"type":"module"}`), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(project, "checkout.ts"), []byte(typedCheckout), 0o600))
	tarball := run(root, npm, "pack", "--silent", "--pack-destination", project)
	run(project, npm, "install", "--offline", "--no-audit", "./"+tarball)

	run(project, tsc, "--strict", "--noEmit", "--module", "nodenext", "--target", "es2022", "checkout.ts")
	assert.Equal(t, "Checkout,RefusalError,customerOf",
		run(project, testrig.Program(t, "node"), "--input-type=module", "--eval",
			`console.log(Object.keys(await import("orderonce-client")).join())`))
}

func TestHeadersOfThePageAndItsFiles(t *testing.T) {
	instance := testrig.Serve(t, testrig.SQLite.NewDatabase(t), "--guests")
	get := func(path, etag string) (int, http.Header) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, instance.URL+path, nil)
		require.NoError(t, err)
		request.Header.Set("If-None-Match", etag)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode, response.Header
	}

	_, page := get("/", "")
	assert.Contains(t, page.Get("Set-Cookie"), "HttpOnly")
	assert.Equal(t, "no-store", page.Get("Cache-Control"))
	assert.Contains(t, page.Get("Content-Security-Policy"), "default-src 'none'")
	assert.NotContains(t, page.Get("Content-Security-Policy"), "unsafe")

	for _, path := range []string{"/client.js", "/shop/main.js"} {
		_, script := get(path, "")
		assert.Equal(t, "text/javascript; charset=utf-8", script.Get("Content-Type"))
		status, _ := get(path, script.Get("ETag"))
		assert.Equal(t, http.StatusNotModified, status, path)
	}
	for _, path := range []string{"/shop/", "/shop/page.html", "/shop/../shop.go"} {
		status, _ := get(path, "")
		assert.Equal(t, http.StatusNotFound, status, path)
	}
}
