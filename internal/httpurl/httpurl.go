// Package httpurl checks the addresses that users give, and keeps requests to them.
package httpurl

import (
	"net/http"
	"net/url"
)

// Valid reports whether address is an http or https URL with a host.
func Valid(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// Stay is a client's CheckRedirect that follows no redirect, and returns it as
// the response: what was meant for one address reaches no other.
func Stay(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
