package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// NoError ends the test if there is an error.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Contains fails the test unless text holds every part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.4000s", part, text)
		}
	}
}

// Eventually waits for a condition that no event announces, such as a file that
// a command writes, or the end of a process.
func Eventually(t testing.TB, what string, met func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Limit); !met(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Receive waits for a value from a channel, or for the channel to be closed.
func Receive[T any](t testing.TB, what string, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(Limit):
		t.Fatalf("gave up waiting for %s", what)
	}
	return value
}

// RunsAll reports whether VERBOO_TEST_ALL is set, as it is in CI: slow tests
// run, and a test that lacks a program fails where it would be skipped.
func RunsAll() bool { return os.Getenv("VERBOO_TEST_ALL") != "" }

// Need returns the path of a program. Without it the test is skipped, or fails
// if VERBOO_TEST_ALL is set.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil && !RunsAll() {
		t.Skipf("%s is not installed", program)
	}
	NoError(t, err)
	return path
}
