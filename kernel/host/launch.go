package host

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/handshake"
)

const (
	startTimeout = 15 * time.Second
	stopTimeout  = 3 * time.Second
	// While a call is open, a plugin that fails two health checks in a row is frozen.
	healthInterval = time.Second
	healthTimeout  = 3 * time.Second
)

// launch starts the plugin's process, and returns once it serves on the bus.
func (p *plugin) launch(setup events.Setup) (*instance, error) {
	if verify := p.source.Verify; verify != nil {
		if err := verify(); err != nil {
			return nil, err
		}
	}
	running := &instance{}
	running.alive, running.end = context.WithCancelCause(context.Background())
	child := &process{command: p.source.Command, warden: &p.host.warden, log: p.host.logOf(p.name), exited: running.end}
	running.kill = func(cause error) {
		running.end(cause)
		child.kill()
	}
	client := goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig:  handshake.Config,
		Plugins:          handshake.Plugins(nil),
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		RunnerFunc: func(_ hclog.Logger, spec *exec.Cmd, socketDir string) (runner.Runner, error) {
			child.env, child.socketDir = spec.Env, socketDir
			return child, nil
		},
		StartTimeout: startTimeout,
		Logger:       hclog.NewNullLogger(),
		SyncStdout:   child.log, SyncStderr: child.log,
		// The socket's folder is removed once connected, so the connection must last.
		GRPCDialOptions: []grpc.DialOption{grpc.WithIdleTimeout(0)},
	})
	running.stop = func() {
		defer time.AfterFunc(stopTimeout, child.kill).Stop()
		client.Kill()
		child.wait()
	}

	ctx, cancel := context.WithTimeout(p.ctx, startTimeout)
	defer cancel()
	keep := context.AfterFunc(ctx, child.kill)
	conn, err := p.greet(ctx, client, setup)
	_ = os.RemoveAll(child.socketDir) // at worst an empty folder stays
	if !keep() || err != nil {
		child.kill()
		running.stop()
		if ctx.Err() != nil {
			err = fmt.Errorf("no answer within %v: %w", startTimeout, ctx.Err())
		} else {
			err = child.explainGreeting(err)
		}
		return nil, child.log.explain(err)
	}
	running.pid = child.pid()
	running.watch = func() func() { return watch(conn, running) }
	return running, nil
}

func (p *plugin) greet(ctx context.Context, client *goplugin.Client, setup events.Setup) (*grpc.ClientConn, error) {
	protocol, err := client.Client()
	if err != nil {
		return nil, greetingError{err}
	}
	dispensed, err := protocol.Dispense(handshake.Name)
	if err != nil {
		return nil, err
	}
	known := p.manifest.Load()
	manifest, err := dispensed.(handshake.Start)(ctx, setup)
	if err != nil {
		return nil, err
	}
	// The plugin may have replaced its manifest already, over the bus.
	if p.manifest.Load() == known {
		if err := p.host.Offer(p.name, manifest); err != nil {
			return nil, err
		}
	}
	return protocol.(*goplugin.GRPCClient).Conn, nil
}

// watch kills the plugin if it freezes before done is called.
func watch(conn *grpc.ClientConn, running *instance) (done func()) {
	ctx, cancel := context.WithCancel(running.alive)
	healthy := func() bool {
		ctx, cancel := context.WithTimeout(ctx, healthTimeout)
		defer cancel()
		_, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{Service: goplugin.GRPCServiceName})
		return status.Code(err) != codes.DeadlineExceeded // any answer is a sign of life
	}
	first := time.AfterFunc(healthInterval, func() {
		for misses := 0; misses < 2; {
			misses++
			if healthy() {
				misses = 0
				select {
				case <-time.After(healthInterval):
				case <-ctx.Done():
					return
				}
			}
		}
		running.kill(fmt.Errorf("it hung for %v", 2*healthTimeout))
	})
	return func() { first.Stop(); cancel() }
}
