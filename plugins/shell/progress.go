package shell

import (
	"bytes"
	"context"
	"sync"
	"time"

	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	progressPause = 250 * time.Millisecond
	progressBytes = 2000
)

// showProgress keeps the end of a command's output on the user's screen, if there is one.
func showProgress(ctx context.Context, call *sdk.Call, out *output) (stop func()) {
	if !call.Interactive {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var showing sync.WaitGroup
	showing.Go(func() {
		for shown := ""; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(progressPause):
			}
			if text := out.latest(); text != shown {
				shown = text
				call.Progress(ctx, text)
			}
		}
	})
	return func() { cancel(); showing.Wait() }
}

// latest returns the last lines. None lacks its start, or the kernel might not
// know a secret in it.
func (o *output) latest() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	head, omitted, tail := o.unseen.Parts()
	if omitted == 0 {
		tail = append(bytes.Clone(head), tail...)
	}
	if over := len(tail) - progressBytes; over > 0 {
		tail = tail[over:]
		start := bytes.IndexAny(tail, "\r\n")
		if start < 0 {
			return ""
		}
		tail = tail[start+1:]
	}
	return readable(tail)
}
