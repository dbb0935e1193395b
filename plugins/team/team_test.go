package team_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

const trust = "--trust-project"

// A webhook keeps what it is sent, and answers with status.
type webhook struct {
	url    string
	status atomic.Int64

	mu    sync.Mutex
	posts []post
}

type post struct {
	path, id, body string
	accepted       bool
}

func newWebhook(t *testing.T, status int) *webhook {
	h := &webhook{}
	h.status.Store(int64(status))
	h.url = e2e.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status := int(h.status.Load())
		h.mu.Lock()
		h.posts = append(h.posts, post{r.URL.Path, r.Header.Get("Idempotency-Key"), string(body), status == http.StatusOK})
		h.mu.Unlock()
		w.WriteHeader(status)
	})
	return h
}

func (h *webhook) all() []post {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.posts)
}

func (h *webhook) accepted() []post {
	return slices.DeleteFunc(h.all(), func(p post) bool { return !p.accepted })
}

// newWorld tells the team of each task that fails, and fails any whose prompt is not "rest".
func newWorld(t *testing.T, h *webhook, members string) *e2e.World {
	w := e2e.New(t)
	w.Env["CLAUDE_CODE_ENABLE_HOOK_CHAINS"], w.Env["HOOK_URL"] = "1", h.url+"/secret-path-0123456789"
	w.Write(".verboo/team.json", `{"name": "ops", "members": [`+members+`]}`)
	w.Write(".verboo/hook-chains.json", `{"defaultCooldownMs": 0, "defaultDedupWindowMs": 0, "rules": [
		{"id": "tell", "trigger": {"event": "TaskCompleted", "outcome": "failed"}, "actions": [{"type": "notify_team"}]}]}`)
	w.Model.Thread("rest", slices.Repeat([]scripted.Reply{scripted.Say("Resting.")}, 4)...)
	w.Model.Handle(func(*scripted.Request) scripted.Reply {
		return scripted.GiveUp("no luck")
	})
	return w
}

const oncall = `{"name": "oncall", "webhook": "${HOOK_URL}"}`

func TestEachFormatPingsNobodyAndHoldsNoSecret(t *testing.T) {
	t.Parallel()
	h := newWebhook(t, http.StatusOK)
	w := newWorld(t, h, oncall+`, {"name": "s", "webhook": "`+h.url+`/slack-0123456789", "format": "slack"},
		{"name": "d", "webhook": "`+h.url+`/discord-0123456789", "format": "discord"}, {"name": "archive"}`)
	reason := fmt.Sprintf("@channel <!here> @everyone %s %s %s/slack-0123456789 %s the end", e2e.Key, w.Env["HOOK_URL"], h.url, strings.Repeat("é ", 5000))
	w.Env["GITHUB_TOKEN"], w.Env["DATABASE_URL"], w.Env["SORT_KEY"] = "token-0123456789", "postgres://app:word-0123456789@db/app", "end"
	reason = "token-0123456789 word-0123456789 " + reason
	w.Model.Add(scripted.GiveUp(reason))
	w.Headless("work", trust).Want(1)

	bodies := map[string]string{"inbox": w.Run("team", "inbox", "--json").Want(0).Stdout}
	for _, p := range h.accepted() {
		bodies[strings.Split(p.path, "-")[0]] = p.body
	}
	if len(bodies) != 4 || len(w.Events("TeamMessage")) != 1 {
		t.Fatalf("got %v", bodies)
	}
	for to, body := range bodies {
		e2e.Contains(t, body, "the end", h.all()[0].id)
		if strings.Contains(body, e2e.Key) || strings.Contains(body, "-0123456789") {
			t.Errorf("%s got a secret: %.400s", to, body)
		}
	}
	for to, limit := range map[string]int{"/slack": 4000, "/discord": 2000} {
		var chat struct{ Text, Content string }
		e2e.NoError(t, json.Unmarshal([]byte(bodies[to]), &chat))
		text := chat.Text + chat.Content
		if len([]rune(text)) > limit || strings.Contains(text, "@channel") || strings.Contains(text, "@everyone") || strings.Contains(text, " <!here>") {
			t.Errorf("%s got %d characters: %.400s", to, len([]rune(text)), text)
		}
	}
}

func TestLaterRunsSendWhatIsLeftOnceWithItsID(t *testing.T) {
	t.Parallel()
	h := newWebhook(t, http.StatusServiceUnavailable)
	w := newWorld(t, h, oncall)
	e2e.Contains(t, w.Headless("work", trust).Want(1).Stderr, "1 team message to oncall undelivered", "503")
	e2e.Contains(t, w.Run("team", "inbox").Stdout, "Undelivered to oncall")

	h.status.Store(http.StatusOK)
	delete(w.Env, "CLAUDE_CODE_ENABLE_HOOK_CHAINS")
	for _, run := range []*e2e.Process{w.Start("run", "-p", "rest", trust), w.Start("run", "-p", "rest", trust), w.Start("run", "-p", "rest", trust)} {
		run.Wait().Want(0)
	}
	if posts := h.all(); len(h.accepted()) != 1 || len(posts) < 2 || posts[0].id == "" || posts[0].body != h.accepted()[0].body {
		t.Errorf("got %+v", posts)
	}
	e2e.Contains(t, w.Run("team", "flush", trust).Want(0).Stdout, "has been delivered")
}

func TestAMessageOutlivesAKilledRun(t *testing.T) {
	t.Parallel()
	h := newWebhook(t, http.StatusInternalServerError)
	w := newWorld(t, h, oncall)
	run := w.Start("run", "-p", "work", trust)
	e2e.Eventually(t, "a first attempt", func() bool { return len(h.all()) > 0 })
	run.Kill()

	h.status.Store(http.StatusOK)
	w.Run("team", "flush", trust).Want(0)
	if got := h.accepted(); len(got) == 0 || got[0].id != h.all()[0].id {
		t.Errorf("got %+v", h.all())
	}
}

func TestAWebhookThatCannotBeCalledIsNamed(t *testing.T) {
	t.Parallel()
	h := newWebhook(t, http.StatusOK)
	w := newWorld(t, h, oncall+`, {"name": "lead", "webhook": "${LEAD_URL}"}`)
	e2e.Contains(t, w.Headless("work").Want(1).Stderr, "The webhook of oncall will not be called: this project is not trusted")
	w.Run("team", "test").Want(1)
	if posts := h.all(); len(posts) > 0 {
		t.Fatalf("an untrusted project sent %+v", posts)
	}
	e2e.Contains(t, w.Headless("rest", trust).Want(0).Stderr, "The webhook of lead will not be called: LEAD_URL is not set")
	if posts := h.all(); len(posts) != 1 {
		t.Errorf("once trusted, it sent %+v", posts)
	}
}

func TestAnInboxNeedsNoTrust(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newWebhook(t, http.StatusOK), `{"name": "oncall"}`)
	if stderr := w.Headless("work").Want(1).Stderr; strings.Contains(stderr, "trust") {
		t.Errorf("the run says %q", stderr)
	}
	e2e.Contains(t, w.Run("team", "inbox").Want(0).Stdout, "to oncall")
}

func TestTheInboxFindsANameHoweverItsAccentsAreEncoded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newWebhook(t, http.StatusOK), `{"name": "Jose\u0301"}`)
	w.Headless("work").Want(1)
	e2e.Contains(t, w.Run("team", "inbox", "josé").Want(0).Stdout, "no luck")
	e2e.Contains(t, w.Run("team", "inbox", "ana", "--all").Want(0).Stdout, "No messages.")
}

func TestAChangedWebhookNeedsTrustAgain(t *testing.T) {
	t.Parallel()
	h := newWebhook(t, http.StatusOK)
	w := newWorld(t, h, oncall)
	w.Run("trust").Want(0)
	w.Run("team", "test").Want(0)
	w.Write(".verboo/team.json", strings.Replace(w.Read(".verboo/team.json"), `}"`, `}/other"`, 1))
	e2e.Contains(t, w.Run("team", "test").Want(1).Stdout, "not trusted")
}

func TestATrialMessage(t *testing.T) {
	t.Parallel()
	h := newWebhook(t, http.StatusNotFound)
	w := newWorld(t, h, oncall)
	e2e.Contains(t, w.Run("team", "test", trust).Want(1).Stdout, "404")
	h.status.Store(http.StatusOK)
	e2e.Contains(t, w.Run("team", "test", "oncall", trust).Want(0).Stdout, "delivered")
	e2e.Contains(t, w.Run("team", "test", "nobody", trust).Want(2).Stderr, "unknown recipient nobody")
	if got := h.accepted(); len(got) != 1 || !strings.Contains(got[0].body, "Trial message") {
		t.Errorf("got %+v", got)
	}
}

func TestABrokenTeamFileStopsARunBeforeItSpends(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newWebhook(t, http.StatusOK), `{"name": "oncall", "format": "fax"}`)
	e2e.Contains(t, w.Headless("work", trust).Want(2).Stderr, "team.json", "json, slack or discord")
}
