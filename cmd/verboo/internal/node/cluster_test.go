package node_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/internal/scripted"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// writeCertificate makes one certificate that is authority, server and client.
func writeCertificate(w *world) (cert, key string) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	e2e.NoError(w.T, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	e2e.NoError(w.T, err)
	secret, err := x509.MarshalPKCS8PrivateKey(private)
	e2e.NoError(w.T, err)
	w.Write("~/cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})))
	w.Write("~/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})))
	return w.Path("~/cert.pem"), w.Path("~/key.pem")
}

// startCluster runs three stock servers with the example's configuration, moved to loopback.
func startCluster(w *world) (queue.Hub, map[string]*e2e.Process) {
	program := e2e.Build(w.T, "github.com/nats-io/nats-server/v2")
	cert, key := writeCertificate(w)
	var routes [3]string
	moves := []string{"0.0.0.0:4222", "127.0.0.1:-1", "/etc/nats/server.pem", cert, "/etc/nats/ca.pem", cert, "/etc/nats/server-key.pem", key}
	for i := range routes {
		routes[i] = e2e.ReserveAddress(w.T)
		moves = append(moves, fmt.Sprintf("nats-%d.example.com:6222", i+1), routes[i])
	}
	example := strings.NewReplacer(moves...).Replace(w.Read(filepath.Join(e2e.Root(w.T), "examples/serve/nats-cluster.conf")))
	if strings.Contains(example, "example.com") {
		w.T.Fatalf("the configuration names another host:\n%s", example)
	}
	servers, listening := map[string]*e2e.Process{}, regexp.MustCompile(`client connections on (\S+)\n`)
	var urls []string
	for i, route := range routes {
		name := fmt.Sprintf("nats-%d", i+1)
		w.Write("~/"+name+".conf", strings.NewReplacer("nats-1", name, "0.0.0.0:6222", route, "/var/lib/nats", w.Path("~/"+name)).Replace(example))
		servers[name] = w.Launch(w.Command(program, "-c", w.Path("~/"+name+".conf")))
	}
	for _, p := range servers {
		e2e.Eventually(w.T, "a NATS server's start", func() bool { return listening.MatchString(p.Stderr()) })
		urls = append(urls, "tls://"+listening.FindStringSubmatch(p.Stderr())[1])
	}
	return queue.Hub{URL: strings.Join(urls, ","), CA: cert, Cert: cert, Key: key}, servers
}

func TestEveryTaskHasOneResultWhileAServerAndANodeAreKilled(t *testing.T) {
	t.Parallel()
	tasks := 120
	if e2e.RunsAll() {
		tasks = 300
	}
	idOf := func(i int) string { return fmt.Sprintf("job-%03d", i) }
	ctx, cancel := context.WithTimeout(t.Context(), 5*e2e.Limit)
	defer cancel()
	home := newWorld(t)
	hub, servers := startCluster(home)
	w := teamOn(home, "--hub", hub.URL, "--hub-ca", hub.CA, "--hub-cert", hub.Cert, "--hub-key", hub.Key)
	store, err := hub.Dial(ctx)
	e2e.NoError(t, err)
	defer store.Close()
	q := store.Queue(queue.NameOf(w.origin))

	// After a third of the tasks, the model holds every answer until the killing is done.
	killed, inFlight := make(chan struct{}), make(chan struct{}, 10*tasks)
	w.Model.Handle(func(r *scripted.Request) scripted.Reply {
		id := regexp.MustCompile(`job-\d+`).FindString(r.Messages[0].Text)
		reply := scripted.Say("did " + id)
		if strings.HasSuffix(id, "0") && len(r.Messages) == 1 {
			reply = scripted.Write(id, id)
		}
		if id >= idOf(tasks/3) {
			reply.Hold = killed
			inFlight <- struct{}{}
		}
		return reply
	})
	var mu sync.Mutex
	results := map[string]map[string]bool{}
	for url := range strings.SplitSeq(hub.URL, ",") { // a witness on each server
		witness := hub
		witness.URL = url
		conn, err := witness.Connect()
		e2e.NoError(t, err)
		defer conn.Close()
		_, err = conn.Subscribe("verboo.changed.>", func(msg *nats.Msg) {
			var s queue.State
			mu.Lock()
			defer mu.Unlock()
			if id := filepath.Ext(msg.Subject)[1:]; wire.Unmarshal(msg.Data, &s) == nil && s.Status.Final() {
				if results[id] == nil {
					results[id] = map[string]bool{}
				}
				results[id][msg.Header.Get(jetstream.SequenceHeader)] = true
			}
		})
		e2e.NoError(t, err)
	}
	commit := w.Git("rev-parse", "HEAD")
	for i := range tasks {
		e2e.NoError(t, q.Submit(ctx, idOf(i), queue.Task{Prompt: "do " + idOf(i), Commit: commit}))
	}
	var victim *e2e.Process
	for _, name := range []string{"ada", "bob", "eve"} {
		victim = w.node(name, e2e.Bypass, "--concurrency", "4", "--lease", "5s")
	}
	for range 3 * 4 { // every slot of every node
		select {
		case <-inFlight:
		case <-ctx.Done():
			t.Fatal("the nodes did not fill their slots")
		}
	}

	js, err := jetstream.New(store.Conn)
	e2e.NoError(t, err)
	states, err := js.Stream(ctx, "VERBOO_STATE")
	e2e.NoError(t, err)
	equal(t, "replicas", states.CachedInfo().Config.Replicas, 3)
	victim.Kill()
	servers[states.CachedInfo().Cluster.Leader].Kill()
	close(killed)

	var rerun int
	for i := range tasks {
		id := idOf(i)
		e, err := q.Wait(ctx, id)
		e2e.NoError(t, err)
		if e.Status != queue.Succeeded || e.Result.Answer != "did "+id || (e.Result.Bundle != "") != (i%10 == 0) {
			t.Errorf("%s ended as %+v", id, e.State)
		}
		rerun += min(e.Crashes, 1)
	}
	if rerun == 0 {
		t.Error("no task was taken over from the node that was killed")
	}
	writer := idOf(tasks - 10)
	equal(t, "work", w.Git("show", strings.TrimSpace(w.task("fetch", writer).Want(0).Stdout)+":"+writer), writer)
	mu.Lock()
	defer mu.Unlock()
	for id, accepted := range results {
		equal(t, "results of "+id, len(accepted), 1)
	}
	// A result that was stored as its leader changed may not have been announced.
	if len(results) < tasks*9/10 {
		t.Errorf("the witnesses heard of only %d results", len(results))
	}
}
