package e2e

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

// Serve answers HTTP requests on loopback until the test ends, and returns the address.
func Serve(t testing.TB, handle http.HandlerFunc) (url string) {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}
