package main_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestTheSessionOutlivesTheInterface(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Say("hello"), touch("made.txt"), scripted.Say("went on"))
	term := start(t, w, "run", "first")
	term.await("hello", idle)
	term.press("/clear", enter, "second", enter)
	term.await("$ touch made.txt")
	e2e.NoError(t, syscall.Kill(term.interfaceID(), syscall.SIGKILL))
	term.until("the question again", func() bool {
		_, since, _ := strings.Cut(string(term.raw), "starting it again")
		return strings.Contains(since, "Allow Bash?")
	})
	term.answer("y")
	term.await("went on", idle)
	if n := len(w.Model.Requests()); !w.Exists("made.txt") || n != 3 {
		t.Errorf("%d requests:\n%s", n, term.text())
	}
}

func TestTrustIsAskedForUntilGiven(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, touch("made.txt"), scripted.Say("no question"))
	w.Write(".verboo/settings.json", `{"permissions": {"allow": ["Bash(touch *)"]}}`)
	for _, key := range []string{"n", "y"} {
		term := launch(t, w, 80, 24)
		term.await("Trust this project?", "Bash(touch *)")
		term.answer(key)
		term.await("% context")
		if passedOver := strings.Contains(term.text(), "is not trusted"); key == "y" && passedOver {
			t.Errorf("after yes:\n%s", term.text())
		}
		term.press(ctrlD)
		term.exitCode()
	}
	start(t, w, "run", "go").await("no question")
}

func TestSigtermEndsAQuestionBeforeTheStart(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Write(".verboo/settings.json", `{"permissions": {"allow": ["Bash"]}}`)
	term := launch(t, w, 80, 24)
	term.await("Trust this project?")
	e2e.NoError(t, term.cmd.Process.Signal(syscall.SIGTERM))
	if code := term.exitCode(); code != 130 {
		t.Errorf("exit status %d:\n%s", code, term.text())
	}
}

// A key is taken out of the environment before a drop-in is first run.
func TestAKeyIsEnoughBesideADropIn(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Say("no question"))
	w.Write("~/.verboo/plugins/silent", "#!/bin/sh\n")
	term := launch(t, w, 80, 24, "run", "go")
	term.until("a reply or a question", func() bool {
		screen := term.screen.String()
		return strings.Contains(screen, "no question") || strings.Contains(screen, "Which provider")
	})
	e2e.Contains(t, term.text(), "no question")
}

func TestAFirstRunLeadsToAModel(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Say("hello from my server"))
	delete(w.Env, "ANTHROPIC_API_KEY")
	routes := http.NewServeMux()
	routes.HandleFunc("/v1/models", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"data": [{"id": "chatty"}, {"id": "coder"}]}`)
	})
	model, err := url.Parse(w.Model.URL)
	e2e.NoError(t, err)
	routes.Handle("/v1/chat/completions", httputil.NewSingleHostReverseProxy(model))
	routes.HandleFunc("/down/", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	server := httptest.NewServer(routes)
	defer server.Close()
	w.Env["OLLAMA_HOST"] = server.URL + "/down"

	term := launch(t, w, 80, 24)
	term.await("Which provider")
	term.press("openai", enter)
	term.await("export OPENAI_API_KEY=")
	term.exitCode()

	term = launch(t, w, 80, 24)
	term.await("Which provider")
	term.press("ollama", enter)
	term.await("cannot be reached", "Which provider")
	term.press("custom", enter)
	term.await("server's address")
	term.press(server.URL+"/v1", enter)
	term.await("Which model?", "chatty")
	term.press(down, enter)
	term.await("coder · ", "% context")
	term.press("hi", enter)
	term.await("hello from my server")
	e2e.Contains(t, w.Read("~/.verboo/settings.json"), `"custom/coder"`, server.URL)
}
