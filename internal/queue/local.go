package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/sharedfile"
	"github.com/verboo-kernel/verboo/internal/wire"
)

const (
	maxMessage = 32 << 20
	// lockWait outlasts a client's look at the lock.
	lockWait  = 500 * time.Millisecond
	adminName = "_admin"
)

// ErrNoServer is the error of a project whose server is not running.
var ErrNoServer = errors.New(`no server is running in this project; "verboo serve" starts one`)

// A Dir is the folder of a project's own store.
type Dir string

// DirOf lies outside the project's state folder, which agents may read.
func DirOf(p events.Project) Dir {
	return Dir(filepath.Join(p.Home, "serve", filepath.Base(p.StateDir)))
}

// AddressFile holds the [Address].
func (d Dir) AddressFile() string { return filepath.Join(string(d), "address.json") }

func (d Dir) lock() *flock.Flock { return flock.New(filepath.Join(string(d), "lock")) }

// An Address says how to reach a server. It stays the same from one start to the
// next, unless the port has been taken.
type Address struct {
	Version     int    `json:"version"`
	URL         string `json:"url"`
	AdminToken  string `json:"admin_token"`
	SubmitToken string `json:"submit_token"`
	ReadToken   string `json:"read_token"`
}

// Address reads the address file.
func (d Dir) Address() (a Address, err error) {
	data, err := os.ReadFile(d.AddressFile())
	if err == nil && (wire.Unmarshal(data, &a) != nil || a.Version != formatVersion || a.AdminToken == "" || a.SubmitToken == "" || a.ReadToken == "") {
		err = fmt.Errorf("%s is damaged, or from another version of verboo; delete it to get new tokens", d.AddressFile())
	}
	return a, err
}

// Check admits a client by its token.
func (a *Address) Check(c server.ClientAuthentication) bool {
	allow := func(subjects ...string) *server.SubjectPermission { return &server.SubjectPermission{Allow: subjects} }
	switch c.GetOpts().Token {
	case a.AdminToken:
		c.RegisterUser(&server.User{Username: "admin"})
	case a.SubmitToken:
		c.RegisterUser(&server.User{Username: "submit", Permissions: &server.Permissions{
			Publish: allow(subject(taskKind, Local, "*")), Subscribe: allow("_INBOX.>"),
		}})
	case a.ReadToken:
		c.RegisterUser(&server.User{Username: "read", Permissions: &server.Permissions{
			Publish: allow("$JS.API.INFO", "$JS.API.STREAM.NAMES", "$JS.API.STREAM.INFO."+eventStream, "$JS.ACK."+eventStream+".>",
				"$JS.API.CONSUMER.*."+eventStream, "$JS.API.CONSUMER.*."+eventStream+".>", "$JS.API.CONSUMER.*.*."+eventStream+".>"),
			Subscribe: allow("_INBOX.>", events.AllEvents, subject(changedKind, ">")),
		}})
	default:
		return false
	}
	return true
}

// A Server is a project's embedded JetStream, on loopback.
type Server struct {
	*Store
	Address Address

	nats *server.Server
	lock *flock.Flock
}

// Serve starts the store's one server: two would both acknowledge, and one's data would be lost.
func (d Dir) Serve(ctx context.Context) (_ *Server, err error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, err
	}
	s := &Server{lock: d.lock()}
	waiting, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	if _, err := s.lock.TryLockContext(waiting, lockWait/50); errors.Is(err, context.DeadlineExceeded) {
		return nil, events.Errorf(events.CodeConflict, "a server is already running in this project, on the store %s", d)
	} else if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if s.Address, err = d.Address(); errors.Is(err, fs.ErrNotExist) {
		s.Address = Address{Version: formatVersion, AdminToken: rand.Text(), SubmitToken: rand.Text(), ReadToken: rand.Text()}
	} else if err != nil {
		return nil, err
	}
	if err := s.listen(d); err != nil {
		return nil, err
	}
	if s.Store, err = s.Address.open(ctx, nats.InProcessServer(s.nats)); err != nil {
		return nil, err
	}
	data, err := wire.Marshal(s.Address)
	if err != nil {
		return nil, err
	}
	return s, sharedfile.Write(d.AddressFile(), append(data, '\n'))
}

func (s *Server) listen(d Dir) (err error) {
	ports := []int{server.RANDOM_PORT}
	if old, err := url.Parse(s.Address.URL); err == nil {
		if port, err := strconv.Atoi(old.Port()); err == nil {
			ports = []int{port, server.RANDOM_PORT}
		}
	}
	for _, port := range ports {
		s.nats, err = server.NewServer(&server.Options{
			Host: "127.0.0.1", Port: port, NoLog: true, NoSigs: true, MaxPayload: maxMessage, MaxPending: 4 * maxMessage, AuthTimeout: 10,
			JetStream: true, StoreDir: string(d), SyncAlways: true, CustomClientAuthentication: &s.Address,
		})
		if err != nil {
			return fmt.Errorf("start the queue: %w", err)
		}
		s.nats.Start()
		if s.nats.Addr() != nil {
			s.Address.URL = s.nats.ClientURL()
			return nil
		}
		s.nats.Shutdown()
	}
	return fmt.Errorf("start the queue: %s cannot be written, or loopback has no port", d)
}

// Close stops the server, and frees the store.
func (s *Server) Close() {
	if s.Store != nil {
		s.Store.Close()
	}
	if s.nats != nil {
		s.nats.Shutdown()
		s.nats.WaitForShutdown()
	}
	_ = s.lock.Close() // the end of the process frees it too
}

// Dial connects to the store's server, as its owner.
func (d Dir) Dial(ctx context.Context) (*Store, error) {
	// The lock says whether the address is still that of the server. One that is
	// starting has the lock before it has the address.
	for began := time.Now(); ; {
		lock := d.lock()
		free, err := lock.TryRLock()
		_ = lock.Close()
		if free || errors.Is(err, fs.ErrNotExist) {
			return nil, ErrNoServer
		}
		var store *Store
		address, err := d.Address()
		if err == nil {
			store, err = address.open(ctx)
		}
		if err == nil || time.Since(began) > patience || !pause(ctx, retryPause/5) {
			return store, err
		}
	}
}

func (a *Address) open(ctx context.Context, options ...nats.Option) (*Store, error) {
	conn, err := wire.Connect(events.Credentials{URL: a.URL, Name: adminName, Token: a.AdminToken}, append(options, nats.Timeout(patience))...)
	if err != nil {
		return nil, err
	}
	return open(ctx, conn, a.AdminToken)
}
