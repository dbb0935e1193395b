package team

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/verboo-kernel/verboo/internal/httpurl"
	"github.com/verboo-kernel/verboo/plugins/internal/retryafter"
)

const (
	postTimeout   = 10 * time.Second
	maxRetryAfter = time.Hour
)

// A rejection is a webhook's answer other than 2xx.
type rejection struct {
	status     int
	retryAfter time.Duration
}

func (r *rejection) Error() string {
	return fmt.Sprintf("the webhook answered %d %s", r.status, http.StatusText(r.status))
}

// lasting reports whether the same request would only get the same answer.
func (r *rejection) lasting() bool {
	return r.status < 500 && r.status != http.StatusTooManyRequests && r.status != http.StatusRequestTimeout
}

// post makes one attempt. Its error holds no part of the address, which is a secret.
func post(ctx context.Context, to *member, m message) error {
	address := *to.address
	if to.Format == discordFormat {
		// Without this, Discord reports success for a message that it did not save.
		query := address.Query()
		query.Set("wait", "true")
		address.RawQuery = query.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(to.Format.body(m)))
	if err != nil {
		return anonymous(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "verboo")
	request.Header.Set("Idempotency-Key", m.ID)

	// A redirect that was followed would turn into a GET, and pass for a delivery.
	client := http.Client{Timeout: postTimeout, CheckRedirect: httpurl.Stay}
	response, err := client.Do(request)
	if err != nil {
		return anonymous(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	return &rejection{status: response.StatusCode, retryAfter: min(retryafter.Parse(response.Header.Get("Retry-After")), maxRetryAfter)}
}

// anonymous keeps the cause of a network error, and drops the host and path.
func anonymous(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the webhook's host was not found")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the webhook's certificate is not valid")
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the webhook did not answer in time")
	}
	return errors.New("the connection to the webhook broke")
}
