package shell

import (
	"context"
	"sync"
	"time"
)

const (
	// maxRunning bounds the background commands of one session.
	maxRunning = 32
	// watchEvery is how often a job is looked at once its shell has exited. The
	// end of a process that is not our child raises no event.
	watchEvery = 500 * time.Millisecond
)

// A shell owns the background jobs and the sandbox of every session.
type shell struct {
	sandboxes sandboxes

	mu   sync.Mutex
	jobs map[jobKey]*job
}

type jobKey struct{ session, id string }

// adopt keeps a job until its session ends. wait waits for the job's shell.
func (s *shell) adopt(session string, j *job, wait func(context.Context) ending) {
	ctx, stop := context.WithCancel(context.Background())
	j.stop, j.done = stop, make(chan struct{})
	j.out.keep()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs[jobKey{session, j.id}] = j
	go func() {
		defer close(j.done)
		defer j.close()
		j.end = wait(ctx)
		if !j.outlast(ctx) {
			j.end = stopped
			if !j.settles() {
				j.end = ending{"Stopped, except for processes that detached themselves: end those with kill"}
			}
		}
	}()
}

// outlast waits for what a job's shell left running. If ctx ends first, it stops
// that and returns false.
func (j *job) outlast(ctx context.Context) bool {
	watch := time.NewTicker(watchEvery)
	defer watch.Stop()
	for eof := j.eof; j.leftRunning(); {
		select {
		case <-eof:
			eof = nil
		case <-watch.C:
		case <-ctx.Done():
			j.group.Stop()
			return false
		}
	}
	return true
}

func (s *shell) find(session, id string) *job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.jobs[jobKey{session, id}]
}

func (s *shell) running(session string) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, j := range s.jobs {
		if key.session == session && !closed(j.done) {
			n++
		}
	}
	return n
}

// end stops and forgets the jobs of the sessions that match, all at once, and
// waits for them.
func (s *shell) end(matches func(session string) bool) {
	defer s.sandboxes.end(matches)
	var ending []*job
	s.mu.Lock()
	for key, j := range s.jobs {
		if matches(key.session) {
			j.stop()
			ending = append(ending, j)
			delete(s.jobs, key)
		}
	}
	s.mu.Unlock()
	for _, j := range ending {
		<-j.done
	}
}
