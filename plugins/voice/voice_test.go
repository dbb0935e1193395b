package voice_test

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
	"github.com/verboo-kernel/verboo/plugins/voice"
)

const transcript = "fix the failing test"

var speech = voice.Tone(time.Second, .5)

type upload struct {
	path, authorization, language, model string
	audio                                []byte
}

// A world is a user's machine with a speech server. Without other settings, its
// recorder plays ~/heard and then waits.
type world struct {
	*e2e.World

	mu      sync.Mutex
	uploads []upload
	status  int
	answer  string
}

func newWorld(t *testing.T, voiceSettings string) *world {
	t.Parallel()
	s := &world{World: e2e.New(t), status: http.StatusOK, answer: `{"text": " fix the\n failing test\n"}`}
	url := e2e.Serve(t, s.ServeHTTP)
	s.Write("a.wav", string(voice.WAV(speech)))
	s.Write("~/heard", string(speech))
	s.Write("~/.verboo/flags.json", "{}")
	s.Env["TMPDIR"] = t.TempDir()
	s.Settings(fmt.Sprintf(`{"featureFlags": {"file": "flags.json"},
		"voice": {"url": %q, %s}}`, url, cmp.Or(voiceSettings, `"recorder": "echo $$ > ~/pid; cat ~/heard; exec sleep 600"`)))
	return s
}

func (s *world) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	u := upload{r.URL.Path, r.Header.Get("Authorization"), r.FormValue("language"), r.FormValue("model"), nil}
	if file, _, err := r.FormFile("file"); err == nil {
		u.audio, _ = io.ReadAll(file)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.uploads = append(s.uploads, u)
	w.Header().Set("Location", "/elsewhere")
	w.WriteHeader(s.status)
	_, _ = io.WriteString(w, s.answer)
}

func (s *world) answers(status int, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status, s.answer = status, body
}

func (s *world) wantUploads(n int) []upload {
	s.T.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.uploads) != n {
		s.T.Fatalf("%d uploads, want %d", len(s.uploads), n)
	}
	return s.uploads
}

func (s *world) speak(file string) e2e.Result { return s.Run("run", "-p", "--audio", file) }

func shown(slot events.Slot, part string) func(events.Event) bool {
	return func(e events.Event) bool {
		return e.Plugin == "voice" && e.Slot == slot && strings.Contains(e.Text, part)
	}
}

// recording returns a session in which the recorder has been heard.
func (s *world) recording() *e2e.Session {
	session := s.Open()
	session.Submit("/voice")
	session.Submit("/talk")
	session.Await(events.Shown, shown(events.SlotStatus, "▇▇▇▇▇▇▇▇▇▇"))
	return session
}

func (s *world) waitForRecorderToEnd() { e2e.WaitGone(s.T, e2e.PIDs(s.Read("~/pid"))[0]) }

func TestPushToTalkMakesADraftAndKeepsNoAudio(t *testing.T) {
	s := newWorld(t, "")
	session := s.recording()
	session.Submit("/talk")
	if draft := session.Await(events.Shown, shown(events.SlotDraft, "")); draft.Text != transcript {
		t.Errorf("the draft is %q", draft.Text)
	}
	s.waitForRecorderToEnd()
	if !bytes.Equal(s.wantUploads(1)[0].audio, voice.WAV(speech)) || len(s.Model.Requests()) > 0 {
		t.Error("want the recording sent whole, and the model left alone")
	}
	for _, dir := range []string{s.Path("~/.verboo"), s.Env["TMPDIR"]} {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && strings.Contains(s.Read(path), string(speech[:200])) {
				t.Errorf("%s holds the audio", path)
			}
			return nil
		})
	}
}

func TestARecordingThatIsGivenUpIsNotSent(t *testing.T) {
	for name, giveUp := range map[string]func(*e2e.Session){
		"cancel": func(s *e2e.Session) { s.Submit("/talk cancel") },
		"off":    func(s *e2e.Session) { s.Submit("/voice off") },
		"quit":   func(s *e2e.Session) { s.Close() },
		"killed": (*e2e.Session).Kill,
	} {
		t.Run(name, func(t *testing.T) {
			s := newWorld(t, "")
			giveUp(s.recording())
			s.waitForRecorderToEnd()
			s.wantUploads(0)
		})
	}
}

func TestSilenceSendsNothing(t *testing.T) {
	s := newWorld(t, `"recorder": "head -c 32000 /dev/zero"`)
	session := s.Open()
	session.Submit("/voice")
	session.Submit("/talk")
	session.Await(events.Shown, shown(events.SlotNotice, "nothing was sent"))
	s.Write("quiet.wav", string(voice.WAV(voice.Tone(time.Second, .001))))
	e2e.Contains(t, s.speak("quiet.wav").Want(2).Stderr, "nothing was sent")
	s.wantUploads(0)
}

func TestABrokenRecorderSaysWhy(t *testing.T) {
	session := newWorld(t, `"recorder": "echo no such device >&2; exit 3"`).Open()
	session.Submit("/voice")
	session.Submit("/talk")
	session.Await(events.Shown, shown(events.SlotNotice, "exit code 3: no such device"))
}

func TestAudioFileIsThePrompt(t *testing.T) {
	for name, c := range map[string]struct {
		settings, locale string
		want             upload
	}{
		"locale":      {"", "pt_BR.UTF-8", upload{path: "/v1/audio/transcriptions", model: "whisper-1", language: "pt"}},
		"setting":     {`"language": "de", "model": "large"`, "pt_BR.UTF-8", upload{path: "/v1/audio/transcriptions", model: "large", language: "de"}},
		"whisper.cpp": {`"type": "whisper.cpp"`, "C", upload{path: "/inference", language: "auto"}},
		"token":       {`"tokenEnv": "MINE", "tokenCommand": "exit 1"`, "C", upload{path: "/v1/audio/transcriptions", model: "whisper-1", authorization: "Bearer dummy-of-mine"}},
		"key":         {`"apiKeyEnv": "MINE"`, "C", upload{path: "/v1/audio/transcriptions", model: "whisper-1", authorization: "Bearer dummy-of-mine"}},
		"command":     {`"tokenCommand": "echo minted"`, "C", upload{path: "/v1/audio/transcriptions", model: "whisper-1", authorization: "Bearer minted"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newWorld(t, c.settings)
			s.Env["LANG"], s.Env["MINE"], s.Env["OPENAI_API_KEY"] = c.locale, "dummy-of-mine", e2e.Key
			s.Model.Add(scripted.Say("fixed"))
			e2e.Contains(t, s.Headless("in parser.go", "--audio", "a.wav").Want(0).Stdout, "fixed")
			e2e.Contains(t, s.Model.Requests()[0].LastUser(), transcript+"\n\nin parser.go")
			got := s.wantUploads(1)[0]
			got.audio = nil
			if fmt.Sprint(got) != fmt.Sprint(c.want) {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestWhatIsNotAudioIsNotSent(t *testing.T) {
	s := newWorld(t, "")
	s.Write("notes.wav", "my notes")
	s.Write("empty.mp3", "")
	for file, why := range map[string]string{"notes.wav": "not audio", "empty.mp3": "empty", "gone.wav": "no such file", ".": "not a file"} {
		e2e.Contains(t, s.speak(file).Want(2).Stderr, file, why)
	}
	s.wantUploads(0)
}

func TestTheKillSwitchActsWithoutARestart(t *testing.T) {
	const off = "voice is switched off by the feature flag tengu_amber_quartz_disabled"
	s := newWorld(t, "")
	session := s.recording()
	s.Write("~/.verboo/flags.json", `{"tengu_amber_quartz_disabled": true}`)
	session.Submit("/talk")
	session.Await(events.Shown, shown(events.SlotNotice, off))
	_, err := e2e.Try(session, events.Submit, events.SubmitRequest{Ref: session.Ref, Text: "/talk"})
	e2e.Contains(t, fmt.Sprint(err), off)
	e2e.Contains(t, s.speak("a.wav").Stderr, off)
	s.wantUploads(0)

	s.Write("~/.verboo/flags.json", `{"tengu_amber_quartz_disabled": false}`)
	e2e.Contains(t, session.Submit("/voice on").Output, "Voice is on")
}

func TestABadCredential(t *testing.T) {
	const gate = "voice needs a valid credential"
	s := newWorld(t, `"tokenCommand": "echo not signed in >&2; exit 1"`)
	e2e.Contains(t, s.speak("a.wav").Stderr, gate, "not signed in")
	s.Env["VERBOO_VOICE_TOKEN"] = "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp": 1000000000}`)) + ".dummy"
	e2e.Contains(t, s.speak("a.wav").Stderr, gate, "expired on 2001")
	s.wantUploads(0)

	s.Env["VERBOO_VOICE_TOKEN"] = "dummy-revoked"
	s.answers(http.StatusUnauthorized, `{"error": {"message": "dummy-revoked is revoked"}}`)
	e2e.Contains(t, s.speak("a.wav").Stderr, gate, "[the token] is revoked")
}

func TestAServersFaultStartsNoTask(t *testing.T) {
	s := newWorld(t, "")
	faults := []struct {
		status    int
		body, why string
	}{
		{http.StatusOK, `{"error": "failed to read WAV"}`, "failed to read WAV"},
		{http.StatusOK, `{"text": " [BLANK_AUDIO]\n"}`, "no speech"},
		{http.StatusBadGateway, "<h1>down</h1>", "502"},
		{http.StatusTemporaryRedirect, "", "307"},
	}
	for _, f := range faults {
		s.answers(f.status, f.body)
		if r := s.speak("a.wav"); r.Code == 0 || !strings.Contains(r.Stderr, f.why) {
			t.Errorf("want %q, got %+v", f.why, r)
		}
	}
	s.wantUploads(len(faults))
	if len(s.Model.Requests()) > 0 {
		t.Error("the model was asked")
	}
}
