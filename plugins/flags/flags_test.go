package flags_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

const (
	killSwitch = "tengu_amber_quartz_disabled"
	flagsFile  = "~/.verboo/flags.json"
)

// newWorld reads its flags from a file. more continues the settings' object.
func newWorld(t *testing.T, file, more string) *e2e.World {
	t.Parallel()
	w := e2e.New(t)
	w.Settings(`{"featureFlags": {"file": "flags.json"}, ` + more + `}`)
	w.Write(flagsFile, file)
	return w
}

// row returns a flag's value and source from the output of "flags --json".
func row(t testing.TB, output, name string) string {
	t.Helper()
	var listing struct {
		Flags []struct {
			Name, Source string
			Value        json.RawMessage
		}
	}
	if err := json.Unmarshal([]byte(output), &listing); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, flag := range listing.Flags {
		if flag.Name == name {
			return string(flag.Value) + " from " + flag.Source
		}
	}
	return ""
}

func want(w *e2e.World, name, valueAndSource string) {
	w.T.Helper()
	if got := row(w.T, w.Run("flags", "--json").Want(0).Stdout, name); got != valueAndSource {
		w.T.Errorf("%s is %s, want %s", name, got, valueAndSource)
	}
}

func TestDefaults(t *testing.T) {
	w := newWorld(t, "", "")
	w.Settings("{}")
	e2e.Contains(t, w.Run("flags").Want(0).Stdout, killSwitch+"   false  default", "tengu_compact_cache_prefix    true   default", "No source is set")
	w.Run("flags", "--bogus").Want(2)
}

func TestEveryShapeOfFile(t *testing.T) {
	w := newWorld(t, "", `"userId": "ana"`)
	for file, value := range map[string]string{
		`{"F": true}`: "true from file",
		"\ufeff{\r\n // why\r\n \"F\": true,\r\n}":                                           "true from file",
		`{"status": 200, "features": {"F": {"defaultValue": true}}}`:                         "true from file",
		`{"F": {"rules": [{"condition": {"id": "ana"}, "force": true}]}}`:                    "true from file, by a rule",
		`{"F": {"defaultValue": false, "rules": [{"condition": {"id": "bo"}, "force": 1}]}}`: "false from file",
		`{"another": 1}`: "false from default",
	} {
		w.Write(flagsFile, strings.ReplaceAll(file, `"F"`, `"`+killSwitch+`"`))
		want(w, killSwitch, value)
	}
}

func TestTheLastGoodFileServes(t *testing.T) {
	w := newWorld(t, `{"`+killSwitch+`": true}`, "")
	want(w, killSwitch, "true from file")
	for _, broken := range []string{"", `{"a": tru`, "[]", `{"features": 3}`, `{"a": {"value": true}}`, `{"` + killSwitch + `": "false"}`} {
		w.Write(flagsFile, broken)
		want(w, killSwitch, "true from last good copy")
	}
	e2e.Contains(t, w.Run("flags").Stdout, "could not be read from "+w.Path(flagsFile), "must be true or false")
}

// A server gives the kill switch a value, or fails if that is empty.
type server struct {
	value atomic.Pointer[string]
	asked atomic.Int32
}

func newServer(t *testing.T, more string) (s *server, settings string) {
	s = &server{}
	s.value.Store(new("true"))
	url := e2e.Serve(t, s.ServeHTTP)
	return s, fmt.Sprintf(`{"voice": {"url": %q, "recorder": "true"}, "featureFlags": {"apiHost": %[1]q, "clientKey": "sdk-dummy", %s}}`, url, more)
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.asked.Add(1)
	if *s.value.Load() == "" || r.URL.Path != "/api/features/sdk-dummy" {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, `{"status": 200, "features": {"`+killSwitch+`": {"defaultValue": `+*s.value.Load()+`}}}`)
}

func voiceIsOff(s *e2e.Session) bool {
	_, err := e2e.Try(s, events.Submit, events.SubmitRequest{Ref: s.Ref, Text: "/voice on"})
	return strings.Contains(fmt.Sprint(err), killSwitch)
}

func TestAServerIsAskedAgainAndOutlived(t *testing.T) {
	w := newWorld(t, "", "")
	server, settings := newServer(t, `"refreshSeconds": 0`)
	w.Settings(settings)
	s := w.Open()
	for _, step := range []struct {
		value string
		off   bool
	}{{"false", false}, {"true", true}, {"", true}} {
		server.value.Store(&step.value)
		if voiceIsOff(s) != step.off {
			t.Errorf("the server says %q, and voice is off: %v", step.value, !step.off)
		}
	}
	s.Await(events.Shown, func(e events.Event) bool {
		return strings.Contains(e.Text, "the last good copy serves: it answered 503")
	})
	want(w, killSwitch, "true from last good copy")
}

func TestAServerIsAskedOnlyWhenNeeded(t *testing.T) {
	w := newWorld(t, "", "")
	server, settings := newServer(t, "")
	w.Write(".verboo/settings.json", settings)
	want(w, killSwitch, "false from default") // the project is not trusted

	w.Write(".verboo/settings.json", "{}")
	w.Settings(settings)
	w.Model.Add(scripted.Say("hello"))
	w.Headless("hello").Want(0)
	if server.asked.Load() != 0 {
		t.Error("the server was asked for nothing")
	}
	if s := w.Open(); !voiceIsOff(s) || !voiceIsOff(w.Open()) || server.asked.Load() != 1 {
		t.Errorf("asked %d times, want once", server.asked.Load())
	}
}

func TestBadSettings(t *testing.T) {
	w := newWorld(t, "", "")
	for value, why := range map[string]string{`{"clientKey": "k"}`: "needs both", `{"fiel": "a"}`: "fiel", `{"apiHost": "nowhere", "clientKey": "k"}`: "https://"} {
		w.Settings(`{"featureFlags": ` + value + `}`)
		e2e.Contains(t, w.Run("flags").Want(2).Stderr, "settings.json", why)
	}
}
