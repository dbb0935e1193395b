package flags

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/growthbook/growthbook-golang"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/sharedfile"
	"github.com/verboo-kernel/verboo/internal/usertext"
	"github.com/verboo-kernel/verboo/plugins/internal/featureflag"
	"github.com/verboo-kernel/verboo/plugins/internal/userid"
)

// fetchTimeout is short because whoever asked for a flag is waiting.
const fetchTimeout = 3 * time.Second

// A source holds the last good features. It reads only when a flag is asked
// for, so an idle verboo does nothing. It is not safe for concurrent use.
type source struct {
	settings
	setup events.Setup

	client  *growthbook.Client // nil until there is a good copy
	names   []string
	payload []byte
	checked time.Time
	fault   error // of the latest attempt
}

func (s *source) name() string { return cmp.Or(s.File, s.APIHost) }

// copyPath is where the last good payload outlives the process. Its time is
// that of the last good read.
func (s *source) copyPath() string {
	return filepath.Join(s.setup.Home, "flags", fmt.Sprintf("v1-%.8x.json", sha256.Sum256([]byte(s.name()+"\n"+s.ClientKey))))
}

// refresh reads a file every time, and asks a server when forced or when its
// last answer is stale.
func (s *source) refresh(ctx context.Context, force bool) {
	if s.checked.IsZero() {
		s.loadCopy(ctx)
	}
	if age := time.Since(s.checked).Seconds(); s.File == "" && !force && age >= 0 && age < s.RefreshSeconds {
		return
	}
	payload, err := s.read(ctx)
	if ctx.Err() != nil {
		return // the asker left, which says nothing about the source
	}
	s.checked = time.Now()
	changed := err == nil && !slices.Equal(payload, s.payload)
	if changed {
		err = s.adopt(ctx, payload)
	}
	s.fault = err
	if err == nil && (changed || s.File == "") {
		// The flags hold without a copy, which only serves a later run.
		_ = sharedfile.Update(s.copyPath(), func([]byte) ([]byte, error) { return payload, nil })
	}
}

func (s *source) loadCopy(ctx context.Context) {
	info, err := os.Stat(s.copyPath())
	if err != nil {
		return
	}
	if payload, err := os.ReadFile(s.copyPath()); err == nil && s.adopt(ctx, payload) == nil {
		s.checked = info.ModTime()
	}
}

func (s *source) read(ctx context.Context) ([]byte, error) {
	if s.File != "" {
		return readFile(s.File)
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.APIHost+"/api/features/"+url.PathEscape(s.ClientKey), nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL, which holds the client key
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, usertext.MaxBytes))
}

// adopt makes payload the good copy, unless it is faulty.
func (s *source) adopt(ctx context.Context, payload []byte) error {
	var answer growthbook.FeatureApiResponse
	if err := json.Unmarshal(payload, &answer); err != nil {
		return fmt.Errorf("these are not GrowthBook features: %w", err)
	}
	if answer.Features == nil && answer.EncryptedFeatures == "" {
		return errors.New(`it has no "features"`)
	}
	id, err := userid.Get(s.setup)
	if err != nil {
		return err
	}
	attributes := growthbook.Attributes{"id": id, "os": runtime.GOOS, "arch": runtime.GOARCH}
	maps.Copy(attributes, s.Attributes)
	client, err := growthbook.NewClient(ctx, growthbook.WithAttributes(attributes),
		growthbook.WithDecryptionKey(s.DecryptionKey), growthbook.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		return err
	}
	if err := client.UpdateFromApiResponse(&answer); err != nil {
		return err
	}
	for _, flag := range featureflag.All() {
		// To GrowthBook, the text "false" is on.
		if text, ok := client.EvalFeature(ctx, flag.Name).Value.(string); ok {
			return fmt.Errorf("%s must be true or false, not the text %q", flag.Name, text)
		}
	}
	s.client, s.payload, s.names = client, payload, slices.Sorted(maps.Keys(client.Features()))
	return nil
}

// evaluate returns nil for a flag to which the source gives no value.
func (s *source) evaluate(ctx context.Context, flag string) *growthbook.FeatureResult {
	if s.client == nil {
		return nil
	}
	if result := s.client.EvalFeature(ctx, flag); result.Value != nil {
		return result
	}
	return nil
}

func (s *source) warning() string {
	if s.fault == nil {
		return ""
	}
	instead := "the last good copy serves"
	if s.client == nil {
		instead = "the defaults serve"
	}
	return fmt.Sprintf("Feature flags could not be read from %s, so %s: %v", s.name(), instead, s.fault)
}
