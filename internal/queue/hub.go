package queue

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/userjson"
)

// HubKey is the key of a [Hub] in the settings.
const HubKey = "hub"

// A Hub is a NATS server or cluster with JetStream, and the files that let a client in.
type Hub struct {
	// URL may list several servers, with commas between.
	URL         string `json:"url"`
	Credentials string `json:"credentials"`
	CA          string `json:"ca"`
	Cert        string `json:"cert"`
	Key         string `json:"key"`
	// ShareContent sends prompts, answers and errors along with events.
	ShareContent bool `json:"shareContent"`
}

// HubFlags are the flags that [HubOf] reads.
func HubFlags() []events.Flag {
	return []events.Flag{
		{Name: "hub", Usage: "`url` of the team's NATS server, or several with commas between"},
		{Name: "hub-creds", Usage: "NATS credentials `file` for the hub"},
		{Name: "hub-ca", Usage: "`file` with the authority that signed the hub's certificate"},
		{Name: "hub-cert", Usage: "`file` with a TLS certificate to show the hub"},
		{Name: "hub-key", Usage: "`file` with the key of --hub-cert"},
	}
}

// HubOf reads the settings, and then the flags. The URL is empty if neither names a hub.
func HubOf(setup events.Setup) (h Hub, err error) {
	for _, s := range setup.Settings[HubKey] {
		if err := userjson.Decode(s, &h); err != nil {
			return h, err
		}
	}
	fields := map[string]*string{"hub": &h.URL, "hub-creds": &h.Credentials, "hub-ca": &h.CA, "hub-cert": &h.Cert, "hub-key": &h.Key}
	for _, flag := range HubFlags() {
		name, field := flag.Name, fields[flag.Name]
		if value, given := setup.Flags[name]; given && strings.TrimSpace(value) == "" {
			return h, events.Errorf(events.CodeInvalid, "--%s needs a value", name)
		} else if given {
			*field = value
		}
		*field = pathname.Expand(setup.UserHome, *field)
	}
	return h, h.check()
}

func (h Hub) check() error {
	if (h.Cert == "") != (h.Key == "") {
		return events.Errorf(events.CodeInvalid, "the hub's certificate and its key go together: give both")
	}
	for address := range strings.FieldsFuncSeq(h.URL, func(r rune) bool { return r == ',' || r == ' ' }) {
		switch u, err := url.Parse(address); {
		case strings.Contains(address, "@"): // flags are kept in journals, and shown by ps
			return events.Errorf(events.CodeInvalid, "the hub's URL cannot hold a password or token: use --hub-creds or --hub-cert")
		case err != nil || u.Host == "" || u.Scheme != "nats" && u.Scheme != "tls":
			return events.Errorf(events.CodeInvalid, "a hub's URL looks like nats://host:4222 or tls://host:4222, not %q", address)
		}
	}
	return nil
}

// Connect returns a connection that finds its way back after any loss.
func (h Hub) Connect(more ...nats.Option) (*nats.Conn, error) {
	options := []nats.Option{
		nats.Name("verboo"), nats.MaxReconnects(-1), nats.ReconnectWait(retryPause), nats.PingInterval(5 * time.Second),
		nats.IgnoreAuthErrorAbort(), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}
	if h.Credentials != "" {
		options = append(options, nats.UserCredentials(h.Credentials))
	}
	if h.CA != "" {
		options = append(options, nats.RootCAs(h.CA))
	}
	if h.Cert != "" {
		options = append(options, nats.ClientCert(h.Cert, h.Key))
	}
	conn, err := nats.Connect(h.URL, append(options, more...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to the hub %s: %w", h.URL, err)
	}
	return conn, nil
}

// Dial opens the hub's store.
func (h Hub) Dial(ctx context.Context, more ...nats.Option) (*Store, error) {
	conn, err := h.Connect(more...)
	if err != nil {
		return nil, err
	}
	if on, _ := conn.ConnectedServerJetStream(); !on {
		conn.Close()
		return nil, fmt.Errorf("the hub %s has no JetStream: start nats-server with -js", h.URL)
	}
	return open(ctx, conn, "")
}
