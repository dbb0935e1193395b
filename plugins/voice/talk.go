package voice

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// A take is one recording and its transcription.
type take struct {
	session      events.Ref
	stop, cancel context.CancelFunc // the recording alone; all of it
	done         chan struct{}
}

// talk starts a take or ends its recording. Most terminals do not report that a
// key was let go, so the key is pressed twice.
func (p *plugin) talk(ctx context.Context, host *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
	switch strings.ToLower(strings.TrimSpace(call.Text)) {
	case "":
	case "cancel":
		if !p.discard(anyTake) {
			return events.CommandResult{Output: "Nothing is being recorded."}, nil
		}
		return events.CommandResult{Output: "The recording was thrown away."}, nil
	default:
		return events.CommandResult{}, events.Errorf(events.CodeInvalid, "usage: /talk [cancel]")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.take != nil {
		p.take.stop()
		return events.CommandResult{}, nil
	}
	recorder, err := p.ready(ctx, host, call)
	if err != nil {
		return events.CommandResult{}, err
	}
	whole, cancel := context.WithCancel(context.WithoutCancel(ctx))
	recording, stop := context.WithCancel(whole)
	t := &take{session: call.Ref, stop: stop, cancel: cancel, done: make(chan struct{})}
	p.take = t
	go func() {
		defer close(t.done)
		defer cancel()
		text, err := p.listen(whole, recording, host, call.Scope, recorder)
		p.deliver(whole, host, t, text, err)
	}()
	return events.CommandResult{}, nil
}

func (p *plugin) listen(whole, recording context.Context, host *sdk.Host, scope events.Scope, recorder []string) (string, error) {
	started := time.Now()
	heard, err := record(recording, recorder, scope.Cwd, func(s sound) {
		seconds := int(time.Since(started).Seconds())
		host.Show(whole, scope.Ref, events.SlotStatus, fmt.Sprintf("● %d:%02d %s", seconds/60, seconds%60, s.meter()))
	})
	if err != nil || whole.Err() != nil {
		return "", err
	}
	host.Show(whole, scope.Ref, events.SlotStatus, "transcribing…")
	return p.settings.transcribe(whole, host, scope.Ref, heard.wav(), ".wav")
}

// deliver frees the microphone, and shows what came of a take that was not thrown away.
func (p *plugin) deliver(whole context.Context, host *sdk.Host, t *take, text string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.take = nil
	host.Show(ctx, t.session, events.SlotStatus, p.idleStatus())
	switch {
	case whole.Err() != nil:
	case err != nil:
		host.Show(ctx, t.session, events.SlotNotice, err.Error())
	default:
		host.Show(ctx, t.session, events.SlotDraft, text)
	}
}

// discard throws the current take away if it matches, and waits for the recorder to end.
func (p *plugin) discard(matches func(*take) bool) bool {
	p.mu.Lock()
	t := p.take
	p.mu.Unlock()
	if t == nil || !matches(t) {
		return false
	}
	t.cancel()
	<-t.done
	return true
}

func anyTake(*take) bool { return true }
