// Package driver is the part of talking to a model that the wire protocols
// share: it keeps encodings, sends a request, reads its stream and classifies
// what went wrong. A protocol only translates.
package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/verboo-kernel/verboo/events"
)

// drainLimit bounds the wait for the end of a finished stream. Reading to the
// end is what lets the connection serve the next request.
const drainLimit = 100 * time.Millisecond

// A Target is a model and the way to it.
type Target struct {
	events.Model
	BaseURL string
	Key     string
	// Vendor is the preset whose ways the model follows, if any.
	Vendor string
	// Reasons is set if the model is known to reason.
	Reasons bool
	// Effort is the user's choice: "", "off", "low", "medium" or "high".
	Effort string
	// Blind is set if the model is known to take no images.
	Blind bool
}

// A Protocol translates to and from one wire format.
type Protocol interface {
	// Head encodes a request up to its first turn.
	Head(prompt events.Prompt) ([]byte, error)
	// Turn encodes one side's turn as list elements, joined by commas.
	Turn(role events.Speaker, blocks []events.Block) ([]byte, error)
	// Post sends a request with the body that client supplies.
	Post(ctx context.Context, client Body) (*http.Response, error)
	// Read adds an event of the stream to reply, and reports if it was the last.
	Read(data []byte, reply *Reply) (last bool, err error)
}

// A Marker is a Protocol that has to say where prompt caching may resume.
type Marker interface {
	// Mark returns the pieces of an encoded user turn that ends in a breakpoint.
	Mark(turn []byte) [][]byte
}

// Open returns a conversation with target in a protocol.
func Open(target Target, protocol Protocol) events.Conversation {
	return &conversation{target: target, protocol: protocol}
}

type conversation struct {
	target   Target
	protocol Protocol
	headKey  headKey
	head     []byte
	turns    []turn
}

type headKey struct {
	system    *events.SystemPrompt
	maxOutput int
	webSearch bool
}

func (c *conversation) Send(ctx context.Context, prompt events.Prompt, progress func(events.Delta)) (events.Completion, error) {
	reply := &Reply{progress: progress}
	err := c.exchange(ctx, prompt, reply)
	if err == nil {
		return reply.completion(c.target.Name), nil
	}
	unfinished := events.Completion{Usage: reply.Usage}
	if ctx.Err() != nil {
		return unfinished, events.Errorf(events.CodeCancelled, "%v", context.Cause(ctx))
	}
	return unfinished, asFailure(err)
}

func (c *conversation) exchange(ctx context.Context, prompt events.Prompt, reply *Reply) error {
	body, err := c.encode(prompt)
	if err != nil {
		return events.Errorf(events.CodeInvalid, "%v", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	res, err := c.protocol.Post(ctx, body)
	if err != nil {
		return err
	}
	defer res.Body.Close()

	stream := ssestream.NewDecoder(res)
	for last := false; !last && stream.Next(); {
		if last, err = c.protocol.Read(stream.Event().Data, reply); err != nil {
			return err
		}
	}
	if reply.Stop == "" {
		if err := stream.Err(); err != nil {
			return fmt.Errorf("the reply broke off: %w", err)
		}
		return errors.New("the reply ended before it was complete")
	}
	defer time.AfterFunc(drainLimit, cancel).Stop()
	_, _ = io.Copy(io.Discard, res.Body) // the reply is whole either way
	return nil
}
