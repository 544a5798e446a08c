package web

import (
	"cmp"
	"encoding/json/jsontext"
	"html/template"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/orderonce/orderonce/models"
)

// FormTime is how a datetime-local field spells a time.
const FormTime = "2006-01-02T15:04"

var adminFunctions = template.FuncMap{
	"number":   humanize.Comma,
	"count":    count,
	"short":    func(n int64) string { return strings.ReplaceAll(humanize.SIWithDigits(float64(n), 1, ""), " ", "") },
	"money":    func(minor int64, code string) string { return models.Money{Minor: minor, Currency: code}.String() },
	"times":    func(a, b int64) int64 { return a * b },
	"when":     formatTime("2 Jan 2006, 15:04:05"),
	"exactly":  formatTime("2 Jan, 15:04:05.000"),
	"minute":   formatTime(minuteLayout),
	"formTime": formatTime(FormTime),
	"span":     span,
	"indented": indented,
	"outcome":  func(o models.Outcome) telling { return cmp.Or(tellings[o], telling{"refused", "Refused", string(o)}) },
	"sender":   func(kind models.CallerKind) string { return senders[kind] },
	"state":    func(state models.TokenState) string { return states[state] },
}

const minuteLayout = "2 Jan, 15:04"

func formatTime(layout string) func(time.Time) string {
	return func(at time.Time) string { return at.UTC().Format(layout) }
}

func count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}

func span(d time.Duration) string {
	if d < time.Second {
		return "under a second"
	}
	return strings.TrimSpace(humanize.RelTime(time.Time{}, time.Time{}.Add(d), "", ""))
}

// indented lays out JSON without reading its numbers, which stay as they were written.
func indented(text string) (string, error) {
	laidOut, err := jsontext.AppendFormat(nil, []byte(text), jsontext.WithIndent("  "))
	return string(laidOut), err
}

var notices = map[string]string{
	"signed-out":       "Your session had ended, so nothing was changed. Sign in and try again.",
	"voided":           "The key is voided. It will never have an order.",
	"not-voided":       "The key could not be voided, because it has an order. Cancel the order if it is not wanted.",
	"confirmed":        "The order is confirmed.",
	"cancelled":        "The order is cancelled, and the stock that it took is back.",
	"saved":            "The product is saved.",
	"adjusted":         "The stock is adjusted.",
	"already-adjusted": "The stock is adjusted. The form was sent more than once, and counted once.",
	"tracked":          "Stock is now tracked.",
	"untracked":        "Stock is no longer tracked.",
	"already-tracked":  "Stock was being tracked already, so its level is left as it is.",
	"resent":           "The event will be sent again, under the same id.",
}

var senders = map[models.CallerKind]string{
	models.Customer: "the customer", models.Guest: "a guest", models.Backend: "the back end", models.Staff: "staff",
}

// states says "waiting" because every token in the list was issued.
var states = map[models.TokenState]string{
	models.StateIssued: "Waiting", models.StateUsed: "Used", models.StateExpired: "Expired", models.StateVoided: "Voided",
}

// telling is an outcome in words that staff can repeat to a customer. Tone is its CSS class.
type telling struct{ Tone, Title, Detail string }

var tellings = map[models.Outcome]telling{
	models.OutcomePlaced:         {"placed", "Order placed", ""},
	models.OutcomeReplayed:       {"stopped", "Retry replayed", "It got the first answer again, and made no new order."},
	models.OutcomeVoided:         {"voided", "Voided", "The key will never have an order."},
	models.OutcomeVoidFoundOrder: {"voided", "Void came too late", "The key already had its order, which stands."},

	models.Outcome(models.KeyReused):         {"stopped", "Changed request stopped", "The key had already made a different order."},
	models.Outcome(models.PossibleDuplicate): {"stopped", "Duplicate stopped", "It was too like a recent order, so the buyer was asked first."},
	models.Outcome(models.KeyTaken):          {"refused", "Another customer's key", "It was refused, and told nothing of the key's owner."},
	models.Outcome(models.TokenUnknown):      {"refused", "Unknown token", "It was never issued, or expired long ago."},
	models.Outcome(models.TokenExpired):      {"refused", "Token had expired", "No order was made."},
	models.Outcome(models.KeyVoided):         {"refused", "Key had been voided", "No order was made."},
	models.Outcome(models.UnknownProduct):    {"refused", "Unknown product", "No order was made."},
	models.Outcome(models.OutOfStock):        {"refused", "Out of stock", "No order was made."},
	models.Outcome(models.PriceChanged):      {"refused", "Price had changed", "The total was not what the buyer expected, so no order was made."},
	models.Outcome(models.InvalidRequest):    {"refused", "Faulty request", "No order was made."},
	models.Outcome(models.TooLarge):          {"refused", "Request too large", "No order was made."},
	models.Outcome(models.Forbidden):         {"refused", "Request not allowed", "Only the back end may set prices."},
	models.Outcome(models.InProgress):        {"unknown", "Asked to retry", "An earlier request was still running."},
	models.Outcome(models.Unavailable):       {"unknown", "No answer", "The service could not answer, or the caller hung up. A retry settles it."},
}
