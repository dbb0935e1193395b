package e2e

import (
	"net"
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

// ReserveAddress returns a loopback address where nothing listens, for a server
// whose address must be known before it starts. A closed connection is left on
// the port, so for a minute the system gives it to nobody who asks for any free one.
func ReserveAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	NoError(t, err)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	NoError(t, err)
	defer client.Close()
	accepted, err := listener.Accept()
	NoError(t, err)
	NoError(t, accepted.Close()) // the side that closes first keeps its port
	return listener.Addr().String()
}
