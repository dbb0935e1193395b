package real_test

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

const sentence = "Please read the file and tell me what is wrong."

func startWhisper(w *e2e.World, port int, model, route string) (url string) {
	address := fmt.Sprintf("127.0.0.1:%d", port)
	w.Env["OPENBLAS_NUM_THREADS"], w.Env["OMP_NUM_THREADS"] = "1", "1"
	w.Launch(w.Command("whisper-server", "--model", model, "--host", "127.0.0.1", "--port", fmt.Sprint(port), "--inference-path", route,
		"--threads", "1", "--audio-ctx", "512")) // ten seconds of audio, not thirty
	e2e.Eventually(w.T, "whisper-server", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address
}

func TestWhisperServer(t *testing.T) {
	model := os.Getenv("VERBOO_TEST_WHISPER")
	if model == "" {
		t.Skip("needs a model: run make test-real")
	}
	for kind, route := range map[string]string{"whisper.cpp": "/inference", "openai": "/v1/audio/transcriptions"} {
		t.Run(kind, func(t *testing.T) {
			w := e2e.New(t, scripted.Say("Nothing."))
			url := startWhisper(w, freePort(t), model, route)
			w.Env["LANG"] = "en_GB.UTF-8"
			w.Settings(fmt.Sprintf(`{"voice": {"type": %q, "url": %q, "recorder": "espeak-ng -s 140 --stdout -f sentence"}}`, kind, url))
			w.Write("sentence", sentence)
			w.Launch(w.Command("espeak-ng", "-s", "140", "-w", "speech.wav", sentence)).Wait().Want(0)
			heard := func(text string) {
				t.Log(text)
				e2e.Contains(t, strings.ToLower(text), "file", "tell me what is wrong")
			}

			w.Run("run", "-p", "--audio", "speech.wav").Want(0)
			heard(w.Events(events.UserPromptSubmit)[0].Prompt)

			s := w.Open()
			s.Submit("/voice")
			s.Submit("/talk")
			heard(s.Await(events.Shown, func(e events.Event) bool { return e.Slot == events.SlotDraft || e.Slot == events.SlotNotice }).Text)
		})
	}
}
