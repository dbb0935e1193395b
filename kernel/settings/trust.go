package settings

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/sharedfile"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// A TrustState says how a project's files compare with those that were trusted.
type TrustState int

// States of trust.
const (
	Untrusted TrustState = iota // never trusted, or revoked
	Changed                     // trusted with other contents
	Trusted
)

const trustVersion = 1

// A trustRecord holds what was last trusted in each work tree of a repository.
// The same contents are trusted in all of them.
type trustRecord struct {
	Version int             `json:"version"`
	Trees   map[string]pins `json:"trees"`
}

func trustPath(p events.Project) string { return filepath.Join(p.StateDir, "trust.json") }

// parseRecord takes a damaged record, or one of another version, as trusting nothing.
func parseRecord(data []byte) trustRecord {
	var r trustRecord
	if len(data) == 0 || wire.Unmarshal(data, &r) != nil || r.Version != trustVersion {
		return trustRecord{Version: trustVersion}
	}
	return r
}

func readRecord(p events.Project) trustRecord {
	data, _ := os.ReadFile(trustPath(p))
	return parseRecord(data)
}

func (r trustRecord) state(now pins) TrustState {
	switch {
	case len(r.Trees) == 0:
		return Untrusted
	case slices.ContainsFunc(slices.Collect(maps.Values(r.Trees)), now.equal):
		return Trusted
	default:
		return Changed
	}
}

// last returns what was trusted in a work tree, or else in another one.
func (r trustRecord) last(root string) pins {
	if own, ok := r.Trees[root]; ok || len(r.Trees) == 0 {
		return own
	}
	return r.Trees[slices.Min(slices.Collect(maps.Keys(r.Trees)))]
}

// trustState reads none of the plugins' files in a project that was never trusted.
func trustState(p events.Project, manifests []events.Manifest, layers []layer) TrustState {
	record := readRecord(p)
	if len(record.Trees) == 0 {
		return Untrusted
	}
	now, err := pinProject(p, manifests, layers, record.Trees[p.Root])
	if err != nil {
		return Changed // a Review names the cause
	}
	return record.state(now)
}

// A Review is a project's files at one moment, for the user to judge.
type Review struct {
	State TrustState

	project     events.Project
	before, now pins
}

// NewReview reads all that trust in a project would cover.
func NewReview(p events.Project, manifests []events.Manifest) (*Review, error) {
	layers, err := readLayers(p)
	if err != nil {
		return nil, invalid(err)
	}
	now, err := pinProject(p, manifests, layers, nil)
	if err != nil {
		return nil, invalid(err)
	}
	record := readRecord(p)
	return &Review{State: record.state(now), project: p, before: record.last(p.Root), now: now}, nil
}

// Text shows every file that would be trusted, or what changed since the last
// time. It is safe to print: no file can move the cursor or hide a line.
func (r *Review) Text() string {
	var b strings.Builder
	root := prose.Visible(r.project.Root)
	switch {
	case r.State == Trusted:
		return root + " is trusted, and has not changed since.\n"
	case r.State == Changed:
		fmt.Fprintf(&b, "%s has changed since you trusted it:\n", root)
	case len(r.now) == 0:
		return root + " has no settings or other files that need trust.\n"
	default:
		fmt.Fprintf(&b, "Trusting %s lets these files run programs, widen permissions and name addresses:\n", root)
	}
	all := pins{}
	maps.Copy(all, r.before)
	maps.Copy(all, r.now)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		before, now := r.before[name], r.now[name]
		switch {
		case before.Digest == now.Digest:
		case before.Digest == "":
			section(&b, name, "  ", now.Text)
		case now.Digest == "":
			section(&b, name+" (removed)", "  -", before.Text)
		default:
			section(&b, name+" (changed)", "  ", udiff.Unified("trusted", "now", before.Text, now.Text))
		}
	}
	return b.String()
}

func section(b *strings.Builder, title, margin, text string) {
	fmt.Fprintf(b, "\n%s\n", prose.Visible(title))
	for line := range strings.Lines(text) {
		fmt.Fprintf(b, "%s%s\n", margin, prose.Visible(strings.TrimRight(line, "\r\n")))
	}
}

// Trust records the contents that Text shows, even if the files have changed since.
func (r *Review) Trust() error {
	return sharedfile.Update(trustPath(r.project), func(old []byte) ([]byte, error) {
		record := parseRecord(old)
		maps.DeleteFunc(record.Trees, func(root string, _ pins) bool {
			_, err := os.Stat(root)
			return absent(err)
		})
		put(&record.Trees, r.project.Root, r.now)
		return wire.Marshal(record)
	})
}

// Revoke ends the trust in every work tree of a project.
func Revoke(p events.Project) error {
	unlock, err := sharedfile.Lock(trustPath(p))
	if err != nil {
		return err
	}
	defer unlock()
	if err := os.Remove(trustPath(p)); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
