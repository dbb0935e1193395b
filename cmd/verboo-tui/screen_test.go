package main_test

import (
	"bytes"
	"fmt"
	"image/color"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestStreamingNeverClearsTheScreenAndPrintsEachLineOnce(t *testing.T) {
	t.Parallel()
	const lines, deltasPerLine = 500, 4
	w, pieces := e2e.New(t), make(chan string, lines*deltasPerLine)
	w.Model.Add(streamed(pieces))
	term := start(t, w)
	term.press("go", enter)
	term.await("Working")
	before, began := len(term.output()), time.Now()
	for i := 1; i <= lines; i++ {
		for _, piece := range [deltasPerLine]string{"row ", fmt.Sprintf("%03d ", i), "of the ", "reply\n"} {
			pieces <- piece
		}
		if i%20 == 0 {
			term.await(fmt.Sprintf("row %03d of the reply", i))
		}
		switch i {
		case 200:
			term.resize(60, 24)
		case 400:
			term.resize(100, 30)
		}
	}
	close(pieces)
	term.await(idle)

	output := term.output()[before:]
	for _, clearing := range []string{"\x1b[2J", "\x1b[3J", "\x1b[H\x1b[J", "\x1bc", ansi.SetModeAltScreenSaveCursor} {
		if n := bytes.Count(output, []byte(clearing)); n > 0 {
			t.Errorf("%q was sent %d times", clearing, n)
		}
	}
	spinner := int(time.Since(began).Seconds() * 1000) // it turns however slow the machine is
	if perDelta := (len(output) - spinner) / (lines * deltasPerLine); perDelta > 60 {
		t.Errorf("%d bytes a delta", perDelta)
	}
	text := term.text()
	rows := regexp.MustCompile(`row (\d+) of the reply`).FindAllStringSubmatch(text, -1)
	for i, row := range rows {
		if row[1] != fmt.Sprintf("%03d", i+1) {
			t.Fatalf("row %s stands where %d should:\n%s", row[1], i+1, text)
		}
	}
	if len(rows) != lines || strings.Contains(text, "Working") {
		t.Errorf("%d rows:\n%s", len(rows), text)
	}
}

func TestAPasteIsOneEditAndNeverSubmits(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Model.Add(scripted.Say("got it"))
	term := start(t, w)
	const line = "\tcafé 漢字 👩‍💻 /help y\r\nsecond\rthird\n"
	text := strings.Repeat(line, 50_000/len(line)+1) + "the end"
	paste := "\x1b[200~" + text + "\x1b[201~"
	slowLink := map[int]bool{4: true, strings.Index(paste, "漢") + 1: true, len(paste) - 5: true, len(paste) - 2: true}
	for from, to := 0, 1; to <= len(paste); to++ {
		if slowLink[to] || to%997 == 0 || to == len(paste) {
			term.press(paste[from:to])
			from = to
		}
		if slowLink[to] {
			time.Sleep(120 * time.Millisecond) // longer than a terminal library waits for the rest
		}
	}
	term.await("the end")
	term.press("\x1f") // undo
	term.await(idle)
	term.press(paste)
	term.await("the end")
	if n := len(w.Model.Requests()); n > 0 {
		t.Fatalf("%d requests before enter", n)
	}
	term.press(enter)
	term.await("got it")
	want := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if requests := w.Model.Requests(); len(requests) != 1 || requests[0].LastUser() != want {
		t.Errorf("%d requests; the first has %d bytes, want %d", len(requests), len(requests[0].LastUser()), len(want))
	}
}

func TestWideCharactersAtEveryWidth(t *testing.T) {
	t.Parallel()
	const sample = "漢字かな🙂e\u0301👍"
	w, pieces := e2e.New(t), make(chan string, 1)
	w.Model.Add(streamed(pieces))
	term := start(t, w)
	term.press("go", enter)
	term.await("Working")
	for width := 120; width >= 1; width-- {
		term.resize(width, 24)
		if width < 3 { // no room for the character and the caret
			pieces <- sample + "\n"
			term.press(ctrlU, sample)
			continue
		}
		// What is drawn for one width must not arrive at the next, so each step is awaited.
		term.until(fmt.Sprintf("the editor's rule at width %d", width), func() bool {
			return strings.Contains(term.screen.String(), "┖"+strings.Repeat("─", width-2)+"\n")
		})
		typed, said := string(rune('一'+width)), string(rune('가'+width))
		pieces <- strings.Repeat(sample, 3) + said + "\n"
		term.await(said)
		term.press(ctrlU, strings.Repeat(sample, 3), typed)
		term.awaitCursorAfter(typed)
	}
	term.resize(80, 24)
	term.press(ctrlU, "alive")
	term.await("┃ alive")
}

func TestTheCursorReturnsAfterPrinting(t *testing.T) {
	t.Parallel()
	term := start(t, e2e.New(t))
	term.press("/cost", enter, "字")
	term.await("cache read", "┃ 字")
	term.awaitCursorAfter("字")
}

func TestRepliesWrapByCells(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Model.Add(scripted.Reply{Text: strings.Repeat("漢e\u0301🙂", 20) + "\nend", Deltas: 30})
	term := launch(t, w, 23, 24, "run", "go")
	term.await("end", idle)
	var joined string
	for row := range strings.Lines(term.text()) {
		if strings.ContainsAny(row, "漢🙂") {
			// A row that the terminal had to wrap would lack the margin.
			rest, ok := strings.CutPrefix(strings.TrimRight(row, " \n"), "  ")
			joined += rest
			if !ok {
				t.Errorf("row %q", row)
			}
		}
	}
	if joined != strings.Repeat("漢e\u0301🙂", 20) {
		t.Errorf("the reply reads %q", joined)
	}
}

func TestEscapesStayText(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Write("note.txt", "file \x1b]0;title\a end\n")
	w.Model.Add(scripted.Read("note.txt"), scripted.Say("say \x1b[2J **and** &#27;[2J done"))
	term := start(t, w)
	term.press("go", enter)
	term.await("say ␛[2J and &#27;[2J done", idle)
	term.press(ctrlO)
	term.await("file ␛]0;title␇ end")
	if bytes.Contains(term.output(), []byte("\x1b]0;title")) {
		t.Error("the file set the window's title")
	}
}

func TestALightTerminalGetsDarkInk(t *testing.T) {
	t.Parallel()
	for background, wantDark := range map[color.Color]bool{color.White: true, color.Black: false} {
		term := launchOn(t, e2e.New(t), background, 80, 24)
		term.await("% context")
		term.until(fmt.Sprintf("the logo in ink for %v", background), func() bool {
			logo := term.screen.CellAt(0, 1)
			return logo.Content == "▚" && color.GrayModel.Convert(logo.Style.Fg).(color.Gray).Y < 128 == wantDark
		})
	}
}

func TestNoColourIsObeyed(t *testing.T) {
	t.Parallel()
	colour := regexp.MustCompile(`\x1b\[(\d*;)*(3[0-8]|4[0-8]|9[0-7])(;\d+)*m`)
	for _, noColour := range []bool{false, true} {
		w := e2e.New(t)
		if noColour {
			w.Env["NO_COLOR"] = "1"
		}
		w.Model.Add(scripted.Say("# Title\n```go\nfunc f() {}\n```"))
		term := start(t, w)
		term.press("go", enter)
		term.await("func f() {}", idle)
		if got := colour.Find(term.output()); (got == nil) != noColour {
			t.Errorf("with NO_COLOR %v, the first colour is %q", noColour, got)
		}
	}
}
