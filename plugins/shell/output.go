package shell

import (
	"fmt"
	"sync"

	"github.com/verboo-kernel/verboo/plugins/internal/proc"
)

// maxShown bounds the output in one result.
const maxShown = 30000

// An output is what a job printed. Memory holds the start and the end of what the
// model has not seen. A log is begun only when that would lose something, or
// when the job goes on in the background.
type output struct {
	mu     sync.Mutex
	unseen proc.Buffer
	seen   int64 // the offset at which unseen starts
	log    log
}

func newOutput(dir, id string) *output {
	return &output{unseen: proc.Buffer{Limit: maxShown}, log: log{dir: dir, id: id}}
}

func (o *output) write(p []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.unseen.Written()+int64(len(p)) > maxShown {
		o.beginLog()
	}
	o.log.write(p)
	_, _ = o.unseen.Write(p) // never fails
}

// keep logs the output however short it is. It comes before the first take.
func (o *output) keep() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.beginLog()
}

func (o *output) beginLog() {
	if o.log.begin() {
		head, _, tail := o.unseen.Parts()
		o.log.write(head)
		o.log.write(tail)
	}
}

// take returns what was printed since the last take, as text for the model.
func (o *output) take() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	head, omitted, tail := o.unseen.Parts()
	gapAt := o.seen + int64(len(head))
	o.seen += o.unseen.Written()
	o.unseen = proc.Buffer{Limit: maxShown}
	if omitted == 0 {
		return readable(append(head, tail...))
	}
	gap := fmt.Sprintf("[%d bytes left out. %s]", omitted, o.log.advice(gapAt))
	return lines(readable(head), gap, readable(tail))
}

func (o *output) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.log.close()
}
