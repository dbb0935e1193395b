package voice

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/plugins/internal/proc"
)

// A recording ends by itself at either limit, so a forgotten microphone closes.
const (
	maxRecording  = 5 * time.Minute
	maxAudioBytes = 25 << 20 // what OpenAI's endpoint takes
	maxTapeBytes  = 24 << 20 // which leaves room for the headers
	meterInterval = 100 * time.Millisecond
)

// recorder returns the command that prints what the microphone hears.
func (s settings) recorder() ([]string, error) {
	if s.Recorder != "" {
		return []string{"sh", "-c", s.Recorder}, nil
	}
	device := "-f alsa -i default"
	if runtime.GOOS == "darwin" {
		device = "-f avfoundation -i :default"
	}
	for _, line := range []string{
		"sox -q --buffer 1600 -d -t raw -r 16000 -e signed -b 16 -c 1 -L -",
		"arecord -q -t raw -r 16000 -f S16_LE -c 1",
		"ffmpeg -nostdin -loglevel error " + device + " -ar 16000 -ac 1 -f s16le -flush_packets 1 -",
	} {
		command := strings.Fields(line)
		if _, err := exec.LookPath(command[0]); err == nil {
			return command, nil
		}
	}
	return nil, errors.New(`voice needs a program to record with: install sox, arecord or ffmpeg, or name a command in the setting "voice.recorder"`)
}

// A tape holds a recorder's output, in memory only.
type tape struct {
	mu     sync.Mutex
	data   []byte
	onFull func()
}

func (t *tape) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	room := maxTapeBytes - len(t.data)
	t.data = append(t.data, p[:min(len(p), room)]...)
	if len(p) >= room {
		t.onFull()
	}
	return len(p), nil
}

func (t *tape) sound() sound {
	t.mu.Lock()
	defer t.mu.Unlock()
	return recorded(t.data)
}

// record runs the recorder until ctx ends or it does, and calls progress with
// what it has so far.
func record(ctx context.Context, command []string, dir string, progress func(sound)) (sound, error) {
	ctx, stop := context.WithTimeout(ctx, maxRecording)
	defer stop()
	output, complaint := &tape{onFull: stop}, &proc.Buffer{Limit: 1 << 10}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, output, complaint

	var meter sync.WaitGroup
	meter.Go(func() {
		for tick := time.Tick(meterInterval); ctx.Err() == nil; {
			progress(output.sound())
			select {
			case <-tick:
			case <-ctx.Done():
			}
		}
	})
	code, err := proc.Run(ctx, cmd)
	stopped := ctx.Err() != nil
	stop()
	meter.Wait()
	switch heard := output.sound(); {
	case stopped, err == nil && code == 0, !heard.isSilent(): // what was said before a fault is not thrown away
		return heard, nil
	case err != nil:
		return sound{}, fmt.Errorf("the recorder did not start: %w", err)
	default:
		return sound{}, fmt.Errorf("the recorder (%s) ended with exit code %d: %s", command[0], code, clip.Line(complaint.String(), 200))
	}
}
