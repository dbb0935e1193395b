package voice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/permission"
)

// compressed are the other kinds of file that transcription servers take.
var compressed = []string{".aac", ".flac", ".m4a", ".mp3", ".mp4", ".mpeg", ".mpga", ".oga", ".ogg", ".opus", ".webm"}

// speakFile takes a path from its first line. Any further lines follow the
// transcript in the prompt.
func (p *plugin) speakFile(ctx context.Context, host *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
	name, typed, _ := strings.Cut(strings.TrimSpace(call.Text), "\n")
	if name = strings.TrimSpace(name); name == "" {
		return events.CommandResult{}, events.Errorf(events.CodeInvalid, "usage: /audio FILE")
	}
	path := permission.Resolve(call.Cwd, host.Setup.UserHome, name)
	if _, err := os.Stat(path); err != nil { // a terminal quotes a file that is dropped on it
		path = permission.Resolve(call.Cwd, host.Setup.UserHome, strings.ReplaceAll(strings.Trim(name, `'"`), `\ `, " "))
	}
	audio, extension, err := readAudio(path)
	if err != nil {
		return events.CommandResult{}, events.Errorf(events.CodeInvalid, "%s: %v", name, err)
	}
	text, err := p.settings.transcribe(ctx, host, call.Ref, audio, extension)
	if errors.Is(err, errNoSpeech) {
		err = events.Errorf(events.CodeInvalid, "%s: %v", name, err)
	}
	if err != nil {
		return events.CommandResult{}, err
	}
	host.Show(ctx, call.Ref, events.SlotNotice, "Heard: "+text)
	return events.CommandResult{Task: &events.Task{Prompt: strings.TrimSpace(text + "\n\n" + typed)}}, nil
}

// readAudio refuses what is plainly not audio, which a slip of the hand would upload.
func readAudio(path string) (audio []byte, extension string, err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, "", cmp.Or(errors.Unwrap(err), err)
	case !info.Mode().IsRegular():
		return nil, "", errors.New("it is not a file")
	case info.Size() == 0:
		return nil, "", errors.New("it is empty")
	case info.Size() > maxAudioBytes:
		return nil, "", fmt.Errorf("it is larger than %d MB", maxAudioBytes>>20)
	}
	if audio, err = os.ReadFile(path); err != nil {
		return nil, "", err
	}
	if s, ok := parseWAV(audio); ok {
		return s.wav(), ".wav", nil // without its tags, and with a true length
	}
	if extension = strings.ToLower(filepath.Ext(path)); slices.Contains(compressed, extension) {
		return audio, extension, nil
	}
	if string(audio[:min(4, len(audio))]) == "RIFF" && extension == ".wav" {
		return audio, extension, nil
	}
	return nil, "", fmt.Errorf("it is not audio: give a WAV file, or one of %s", strings.Join(compressed, " "))
}
