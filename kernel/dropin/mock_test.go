package dropin_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// The test binary is also a drop-in, when this variable names a kind of mock.
const mockVariable = "MOCK_PLUGIN"

func init() {
	if kind := os.Getenv(mockVariable); kind != "" {
		sdk.Serve(mock(kind))
		os.Exit(0)
	}
}

type words struct {
	Text string `json:"text,omitempty"`
}

func tool(name string, run func(ctx context.Context, call *sdk.Call, text string) string) sdk.Tool {
	return sdk.Tool{
		Name: name, Description: name, Touches: events.Touches{Effect: events.EffectNone},
		Run: sdk.Func(func(ctx context.Context, call *sdk.Call, in words) (events.ToolResult, error) {
			return sdk.Text(run(ctx, call, in.Text))
		}),
	}
}

// mock returns one of the special kinds, or else a plugin with a tool named kind.
func mock(kind string) *sdk.Plugin {
	p := &sdk.Plugin{}
	switch kind {
	case "full":
		return full()
	case "faulty":
		p.Tools = []sdk.Tool{tool("Do", misbehave)}
	case "crashing":
		p.Eager, p.Run = true, func(context.Context, *sdk.Host) { os.Exit(9) }
	case "slow-context":
		// It answers once the file "answer" is there.
		p.Contexts = []sdk.Context{{
			Context: events.Context{Name: "news"},
			Take: func(ctx context.Context, _ *sdk.Host, _ events.ContextCall) (string, error) {
				if _, err := os.Stat(os.Getenv("HOME") + "/answer"); err != nil {
					<-ctx.Done()
				}
				return "fresh news", nil
			},
		}}
	case "slow-guard":
		// Its guard answers once the file "answer" is there.
		p.Guards = []sdk.Guard{{
			Guard: events.Guard{Events: []events.Name{events.UserPromptSubmit}, TimeoutMs: 1500},
			Judge: func(ctx context.Context, _ *sdk.Host, _ *events.Event) (events.Verdict, error) {
				if _, err := os.Stat(os.Getenv("HOME") + "/answer"); err != nil {
					<-ctx.Done()
				}
				return events.Verdict{Context: "a word from the guard"}, nil
			},
		}}
	case "stuck":
		p.Subscriptions = []sdk.Subscription{{
			Subscription: events.Subscription{Events: []events.Name{"*"}, Durable: true, Holds: true},
			Handle:       func(ctx context.Context, _ *sdk.Host, _ *events.Event) error { <-ctx.Done(); return ctx.Err() },
		}}
	case "misdeclared":
		p.Tools = []sdk.Tool{tool("Look", misbehave)}
		p.Tools[0].Touches.Reads = "path"
	default:
		p.Tools = []sdk.Tool{tool(kind, func(_ context.Context, _ *sdk.Call, text string) string { return kind + " " + text })}
	}
	return p
}

// full has a flag, a settings key, a subcommand, and offers that depend on them.
func full() *sdk.Plugin {
	return &sdk.Plugin{
		Flags:    []events.Flag{{Name: "mood", Usage: "the mood"}},
		Settings: []events.SettingKey{{Key: "greeting"}},
		Depends:  []string{"motto.txt"},
		Offers: sdk.Offers{Commands: []sdk.Command{{
			Command: events.Command{Name: "greet", Subcommand: true},
			Run: func(_ context.Context, _ *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
				return events.CommandResult{Output: "hello " + strings.Join(call.Args, ",")}, nil
			},
		}}},
		Configure: func(setup events.Setup, offers *sdk.Offers) error {
			var greeting, own string
			motto, _ := os.ReadFile(setup.Home + "/plugins/motto.txt")
			err := errors.Join(sdk.DecodeSettings(setup, "greeting", &greeting), sdk.DecodeSettings(setup, events.OwnSettings, &own))
			text := fmt.Sprintf("<%s|%s|%s|%s>", greeting, own, setup.Flags["mood"], motto)
			offers.Contexts = []sdk.Context{{Context: events.Context{Name: "all", Text: text}}}
			return err
		},
	}
}

func misbehave(ctx context.Context, call *sdk.Call, how string) string {
	conn := call.Host.Conn
	switch how {
	case "exit":
		os.Exit(9)
	case "freeze":
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		time.Sleep(time.Hour)
	case "garbage":
		_, _ = syscall.Write(1, []byte("\x00\xff|garbage|\n"))
		fmt.Fprintln(os.Stderr, "a complaint")
	case "flood":
		flood(conn, events.KernelSubject(conn.Opts.Name)+".status")
	case "flood elsewhere":
		conn.SetErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
		flood(conn, "anywhere")
	case "fork":
		child := exec.Command("sleep", "3600")
		if err := child.Start(); err != nil {
			return err.Error()
		}
		return fmt.Sprint(os.Getpid(), child.Process.Pid)
	case "overstep":
		return overstep(ctx, call)
	}
	return "done"
}

// overstep lists what the bus and the kernel let a plugin do that they should not.
func overstep(ctx context.Context, call *sdk.Call) string {
	conn, bus := call.Host.Conn, call.Host.Setup.Bus
	conn.SetErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	var got []string
	try := func(what, subject string, do func() error) {
		if do() == nil && conn.Flush() == nil && !strings.Contains(fmt.Sprint(conn.LastError()), `"`+subject+`"`) {
			got = append(got, what+" "+subject)
		}
	}
	for _, subject := range []string{
		events.EventSubject("*", "*"), // which it may, to show that try can tell
		events.PluginSubject("files") + ".*", events.PluginSubject(">"), events.UserSubject(call.SessionID) + ".ask", events.InboxPrefix(">"), ">",
	} {
		try("subscribe", subject, func() error { _, err := conn.SubscribeSync(subject); return err })
	}
	for _, subject := range []string{
		events.PluginSubject("files") + ".tool", events.KernelSubject("files") + ".offer",
		events.EventSubject(call.SessionID, events.TaskCompleted), events.InboxPrefix("_kernel") + ".a.b",
	} {
		try("publish", subject, func() error { return conn.Publish(subject, []byte("{}")) })
	}
	if _, err := sdk.Request(ctx, call.Host.Client, events.Submit, events.SubmitRequest{Ref: call.Ref, Text: "hello"}); err == nil {
		got = append(got, "submit")
	}
	for _, token := range []string{"", "wrong"} {
		if stranger, err := nats.Connect(bus.URL, nats.Token(token), nats.Timeout(time.Minute)); !errors.Is(err, nats.ErrAuthorization) {
			got = append(got, fmt.Sprint("connect ", token, err))
			stranger.Close()
		}
	}
	return strings.Join(got, "\n")
}

// flood sends in batches, so that it is a flood on a slow machine too.
func flood(conn *nats.Conn, subject string) {
	for sent := 1; conn.Publish(subject, []byte("{}")) == nil; sent++ {
		if sent%200 == 0 {
			_ = conn.Flush()
		}
	}
}
