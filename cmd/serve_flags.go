package cmd

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/orderonce/orderonce/models"
)

type serveCommand struct {
	Listen string `default:"127.0.0.1:8080" help:"The host and port to listen on. :8080 is every interface."`
	databaseFlag
	NoMigrate bool `help:"Do not create or upgrade tables on start."`
	Demo      bool `help:"Add sample products, admit guests and print curl lines to try. Loopback only."`

	APIKey            []string `name:"api-key" secret:"" sep:"none" placeholder:"KEY" group:"Callers" help:"A back end's key, 16 characters or more. To rotate keys, repeat the flag, or put spaces or line breaks between them."`
	AdminPassword     string   `secret:"" placeholder:"PASSWORD" group:"Callers" help:"The staff's password for /admin, 16 characters or more."`
	JWTSecret         string   `name:"jwt-secret" secret:"" placeholder:"SECRET" group:"Callers" help:"Accept customers' JWTs signed by HS256 with this secret, 16 characters or more."`
	JWKSURL           string   `name:"jwks-url" placeholder:"URL" group:"Callers" help:"Accept customers' JWTs signed with the keys at this URL. Needs --jwt-audience."`
	JWTIssuer         string   `name:"jwt-issuer" placeholder:"ISS" group:"Callers" help:"Require this iss in a JWT."`
	JWTAudience       string   `name:"jwt-audience" placeholder:"AUD" group:"Callers" help:"Require this aud in a JWT."`
	Guests            bool     `group:"Callers" help:"Let visitors order without a login, known by a cookie."`
	BackendOnlyOrders bool     `group:"Callers" help:"Let customers fetch, look up and void tokens, but not place or cancel orders."`
	CORSOrigin        []string `name:"cors-origin" placeholder:"ORIGIN" group:"Callers" help:"An origin whose pages may call the service, such as https://shop.example."`
	TrustedProxy      []string `placeholder:"IP|CIDR" group:"Callers" help:"A proxy whose X-Forwarded-For is believed. Without it, guests behind the proxy share one rate limit."`
	RateLimit         int      `default:"600" group:"Callers" help:"Requests a minute for each customer, or guest address, on each instance. 0 is off."`

	Currency        string        `default:"USD" group:"Orders" help:"The currency of products and back-end prices that name none."`
	TokenTTL        time.Duration `name:"token-ttl" default:"24h" group:"Orders" help:"How long an unused token is good for."`
	Retention       time.Duration `default:"24h" group:"Orders" help:"How long stored answers are kept. Keys stay spent for ever."`
	SweepInterval   time.Duration `default:"1m" group:"Orders" help:"The pause between clean-ups."`
	Wait            time.Duration `default:"5s" group:"Orders" help:"How long a copy of a request waits for the one in flight."`
	DuplicateWindow time.Duration `default:"5m" group:"Orders" help:"How long a customer's like order under a new key needs confirming. 0 is off."`
	DuplicateMatch  string        `default:"basket" enum:"basket,product" group:"Orders" help:"What like means: basket, the same SKUs and quantities; or product, any SKU in common."`
	Redis           string        `secret:"" placeholder:"URL" group:"Orders" help:"Mark the duplicate window in Redis or Valkey, at redis://host:port."`

	WebhookURL    string `name:"webhook-url" secret:"" placeholder:"URL" group:"Events" help:"Send each order's events here, at least once. Needs --webhook-secret."`
	WebhookSecret string `secret:"" placeholder:"whsec_..." group:"Events" help:"The secret that signs them: whsec_ and the output of openssl rand -base64 32."`

	LogLevel  string `default:"info" enum:"debug,info,warn,error" group:"Logs" help:"debug, info, warn or error. debug adds a line for each request."`
	LogFormat string `default:"json" enum:"json,text" group:"Logs" help:"json or text. The log goes to standard error."`
}

// Help is shown by serve --help.
func (*serveCommand) Help() string {
	return "On loopback, an API key or admin password that is not set is made up and printed. Elsewhere, that door stays shut. " +
		"Write durations as 30s, 5m or 168h. A variable that is marked [_FILE] has a twin that names a file with the value in it."
}

const minSecretLength = 16

// Validate is called by the parser. It also separates API keys that came as one value.
func (c *serveCommand) Validate() error {
	// Neither spaces nor commas belong in a bearer credential. A comma is refused and not split
	// on, since it may as well be part of a generated key, whose pieces would each open the door.
	c.APIKey = strings.Fields(strings.Join(c.APIKey, " "))
	hasComma := func(key string) bool { return strings.Contains(key, ",") }
	if _, port, err := net.SplitHostPort(c.Listen); err != nil || port == "" || strings.Contains(port, "/") {
		return fmt.Errorf("--listen must be a host and port, such as 127.0.0.1:8080 or :8080, not %q", c.Listen)
	}
	isShort := func(secret string) bool { return secret != "" && utf8.RuneCountInString(secret) < minSecretLength }
	for _, check := range []struct {
		wrong bool
		fix   string
	}{
		{c.Demo && !c.onLoopback(), "--demo admits anyone, so it listens on loopback only"},
		{c.Database == "" && !c.onLoopback(), "--database must be named when listening off loopback, so that no instance runs on a private file by mistake"},
		{slices.ContainsFunc(c.APIKey, hasComma), "--api-key must not hold a comma; to give several keys, repeat the flag, or put spaces or line breaks between them"},
		{slices.ContainsFunc(c.APIKey, isShort), "--api-key must be 16 characters or more, with no spaces; `openssl rand -hex 32` makes one"},
		{isShort(c.AdminPassword), "--admin-password must be 16 characters or more"},
		{isShort(c.JWTSecret), "--jwt-secret must be 16 characters or more"},
		{c.JWKSURL != "" && c.JWTAudience == "", "--jwks-url needs --jwt-audience, or the provider's logins for any other site would be accepted"},
		{c.JWTIssuer+c.JWTAudience != "" && c.JWTSecret+c.JWKSURL == "", "--jwt-issuer and --jwt-audience need --jwt-secret or --jwks-url, or no JWT can be checked"},
		{(c.WebhookURL == "") != (c.WebhookSecret == ""), "--webhook-url and --webhook-secret go together; set both or neither"},
		{c.RateLimit < 0, "--rate-limit must be 0 or more"},
		{models.CheckCurrency(c.Currency) != nil, "--currency must be an ISO 4217 code in capitals, such as USD"},
		{c.TokenTTL <= 0, "--token-ttl must be longer than 0"},
		{c.Retention <= 0, "--retention must be longer than 0"},
		{c.SweepInterval <= 0, "--sweep-interval must be longer than 0"},
		{c.Wait <= 0, "--wait must be longer than 0"},
		{c.DuplicateWindow < 0, "--duplicate-window must be 0 or longer"},
	} {
		if check.wrong {
			return errors.New(check.fix)
		}
	}
	return nil
}

func (c *serveCommand) onLoopback() bool {
	host, _, _ := net.SplitHostPort(c.Listen)
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}
