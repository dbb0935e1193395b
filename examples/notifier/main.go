// Command notifier tells the team about failures, from outside verboo. It needs
// only a NATS client: run "verboo events --listen", and pass the address and
// token that it prints in NATS_URL and NATS_TOKEN.
//
// With arguments, it runs them as a command with each line added, as in
// "notifier notify-send verboo". Without any, it prints the lines.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
)

// event has the fields of the payload that this program uses.
type event struct {
	Name    string `json:"hook_event_name"`
	Outcome string `json:"outcome"`
	Subject string `json:"task_subject"`
	Error   string `json:"error"`
	Text    string `json:"text"`
}

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal("notifier: ", err)
	}
}

func run(command []string) error {
	url := os.Getenv("NATS_URL")
	if url == "" {
		return fmt.Errorf("NATS_URL is not set; %q prints it", "verboo events --listen")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	conn, err := nats.Connect(url, nats.Token(os.Getenv("NATS_TOKEN")), nats.NoReconnect(), nats.ClosedHandler(func(*nats.Conn) { stop() }))
	if err != nil {
		return err
	}
	defer conn.Close()

	// Subjects are verboo.events.<session>.<name>. One subscription keeps their order.
	// Unlike a callback's queue, a channel keeps what it holds when the connection closes.
	arrived := make(chan *nats.Msg, 10_000)
	_, err = conn.ChanSubscribe("verboo.events.>", arrived)
	if err == nil {
		err = conn.Flush()
	}
	if err != nil {
		return err
	}
	log.Print("notifier: listening")
	context.AfterFunc(ctx, func() {
		stop() // a second signal ends the program at once
		conn.Close()
	})
	for ctx.Err() == nil || len(arrived) > 0 {
		select {
		case msg := <-arrived:
			if err := notify(command, msg.Data); err != nil {
				log.Print("notifier: ", err)
			}
		case <-ctx.Done():
		}
	}
	return nil
}

func notify(command []string, payload []byte) error {
	var e event
	if err := json.Unmarshal(payload, &e); err != nil {
		return err
	}
	var line string
	switch {
	case e.Name == "TaskCompleted" && (e.Outcome == "failed" || e.Outcome == "timeout"):
		line = fmt.Sprintf("Task %q ended as %s: %q", e.Subject, e.Outcome, e.Error)
	case e.Name == "TeamMessage" || e.Name == "ChainSettled":
		line = e.Name + ": " + e.Text
	default:
		return nil
	}
	if len(command) == 0 {
		fmt.Println(line)
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	return exec.CommandContext(ctx, command[0], slices.Concat(command[1:], []string{line})...).Run()
}
