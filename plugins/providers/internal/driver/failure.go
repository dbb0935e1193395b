package driver

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/internal/retryafter"
)

// Providers share no codes, so their words have to tell the kinds of failure apart.
var (
	overflowWords = pattern(`prompt is too long|exceed context limit|context_length_exceeded|maximum context length|` +
		`exceeds the context window|exceed_context_size_error|exceeds the available context size|` +
		`'max_(completion_)?tokens' is too large|input token count.{0,20} exceeds the maximum|request_too_large|` +
		`reduce the length of the messages`)
	windowWords = pattern(`(?:tokens > |\d+ \+ \d+ > |maximum context length is |"n_ctx": ?|context size \(|tokens allowed \(?|while limit is )(\d+)`)
	quotaWords  = pattern(`insufficient_quota|billing_error|credit.balance|spend.(limit|cap)|usage.limit`)
	// Gemini suggests a pause of seconds even when the day's quota is gone.
	dayWords    = pattern(`"quotaId": ?"\w*PerDay|, limit: 0\b`)
	amountWords = pattern(`Limit:? (\d+), Requested:? (\d+)`)
	delayWords  = pattern(`"retryDelay": ?"([\d.]+)s"`)
	authWords   = pattern(`authentication_error|permission_error|invalid_api_key|API key not valid|pass a valid API key`)
	badWords    = pattern(`invalid_request_error|not_found_error|invalid_prompt|invalid_image|_policy`)
)

func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)" + expr) })
}

// HoldsError reports whether a JSON document is an error report.
func HoldsError(data []byte) bool { return first(string(data), "error", "0.error").Exists() }

// StreamError classifies an error that came inside a stream.
func StreamError(data []byte) error { return classify(http.StatusOK, nil, data) }

// Unreadable judges an event that failed to decode with err. One that is no JSON
// object is a keep-alive, and is passed over. Any other may have held a part of
// the reply, so the reply is lost.
func Unreadable(data []byte, err error) error {
	switch {
	case !bytes.HasPrefix(data, []byte("{")):
		return nil
	case HoldsError(data), gjson.GetBytes(data, "type").Str == "error":
		return StreamError(data)
	}
	return fmt.Errorf("unreadable reply: %w", err)
}

func classify(status int, header http.Header, data []byte) *events.Error {
	body := string(data)
	e := &events.Error{Message: describe(body)}
	if status == http.StatusOK {
		status = int(first(body, "error.code", "0.error.code", "choices.0.error.code").Int())
	}
	if status >= http.StatusBadRequest {
		e.Message = strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", status, e.Message), ": ")
	}
	pause := retryAfter(header, body)
	amounts := amountWords().FindStringSubmatch(body)
	switch {
	case status == http.StatusPaymentRequired,
		pause == 0 && quotaWords().MatchString(body),
		dayWords().MatchString(body),
		amounts != nil && number(amounts[2]) > number(amounts[1]):
		e.Code = events.CodeQuota
	case status == http.StatusRequestEntityTooLarge, overflowWords().MatchString(body):
		e.Code = events.CodeOverflow
		if window := windowWords().FindStringSubmatch(e.Message + "\n" + body); window != nil { // JSON may escape ">"
			e.ContextWindow = int(number(window[1]))
		}
	case status == http.StatusUnauthorized, status == http.StatusForbidden, authWords().MatchString(body):
		e.Code = events.CodeAuth
	case header.Get("X-Should-Retry") == "false":
		e.Code = events.CodeRejected
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusTooManyRequests,
		status >= http.StatusInternalServerError,
		strings.Contains(body, `"tool_use_failed"`), // Groq blames the request for a call that the model garbled
		status < http.StatusBadRequest && !badWords().MatchString(body):
		e.Code, e.RetryAfterMs = events.CodeTransient, pause.Milliseconds()
	default:
		e.Code = events.CodeRejected
	}
	return e
}

// describe finds the words for a person in an error's body.
func describe(body string) string {
	message := first(body, "error.message", "0.error.message", "response.error.message", "choices.0.error.message", "message", "error", "detail")
	text := cmp.Or(message.String(), body) + " " + gjson.Get(body, "error.metadata.raw").String()
	return fmt.Sprintf("%.600s", prose.OneLine(text))
}

func first(body string, paths ...string) gjson.Result {
	for _, path := range paths {
		if found := gjson.Get(body, path); found.Type != gjson.Null {
			return found
		}
	}
	return gjson.Result{}
}

func retryAfter(header http.Header, body string) time.Duration {
	after := header.Get("Retry-After")
	if delay := delayWords().FindStringSubmatch(body); delay != nil && after == "" {
		after = delay[1]
	}
	return cmp.Or(retryafter.Parse(header.Get("Retry-After-Ms"))/1000, retryafter.Parse(after))
}

// number returns 0 for anything that is none.
func number(s string) float64 {
	n, _ := strconv.ParseFloat(s, 64)
	return n
}

// asFailure gives a code to the errors that lack one: those of the network.
func asFailure(err error) *events.Error {
	if e, ok := errors.AsType[*events.Error](err); ok {
		return e
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return events.Errorf(events.CodeRejected, "%v", err)
	}
	return events.Errorf(events.CodeTransient, "%v", err)
}
