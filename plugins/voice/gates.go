package voice

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
	"unicode"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/internal/featureflag"
	"github.com/verboo-kernel/verboo/plugins/internal/proc"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const tokenTimeout = 30 * time.Second

// admit passes the kill switch and the credential's gate, and returns the bearer
// token, if any. The third gate is the build: without it this plugin is not there.
func (s settings) admit(ctx context.Context, host *sdk.Host, agent events.Ref) (string, error) {
	if featureflag.VoiceDisabled.On(ctx, host, agent) {
		return "", events.Errorf(events.CodeDenied, `voice is switched off by the feature flag %s; "verboo flags" shows where that is set`, featureflag.VoiceDisabled.Name)
	}
	token, err := s.credential(ctx, host.Setup)
	if err != nil {
		return "", events.Errorf(events.CodeAuth, "voice needs a valid credential for %s: %v", s.endpoint.Host, err)
	}
	return token, nil
}

func (s settings) credential(ctx context.Context, setup events.Setup) (token string, err error) {
	variable := func(name string) string { return strings.TrimSpace(cmp.Or(setup.Secrets[name], os.Getenv(name))) }
	if token = variable(s.TokenEnv); token == "" && s.TokenCommand != "" {
		if token, err = runTokenCommand(ctx, s.TokenCommand, setup.Root); err != nil {
			return "", err
		}
	}
	token = strings.TrimPrefix(cmp.Or(token, variable(s.APIKeyEnv)), "Bearer ")
	switch expiry := expiryOf(token); {
	case token == "" && s.isLoopback():
	case token == "" && s.APIKeyEnv != "":
		err = fmt.Errorf(`set %s and list it in the setting "plugins.voice.secrets", or set %s to an OAuth token; a server on this machine ("voice.url") needs neither`, s.APIKeyEnv, s.TokenEnv)
	case token == "":
		err = fmt.Errorf(`set %s to an OAuth token, or use the setting "voice.tokenCommand" or "voice.apiKeyEnv"`, s.TokenEnv)
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }):
		err = errors.New("the token has a space, a line break or another character that no token has")
	case !expiry.IsZero() && expiry.Before(time.Now()):
		err = fmt.Errorf("the token expired on %s", expiry.Format(time.DateTime))
	}
	return token, err
}

func runTokenCommand(ctx context.Context, command, dir string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	stdout, stderr := &proc.Buffer{Limit: 64 << 10}, &proc.Buffer{Limit: 1 << 10}
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, stdout, stderr
	code, err := proc.Run(ctx, cmd)
	token := strings.TrimSpace(stdout.String())
	switch {
	case err != nil:
		return "", fmt.Errorf("the token command failed: %w", err)
	case code != 0:
		return "", fmt.Errorf("the token command ended with exit code %d: %s", code, clip.Line(stderr.String(), 200))
	case token == "":
		return "", errors.New("the token command printed nothing")
	}
	return token, nil
}

// expiryOf returns when a JSON Web Token runs out. Other tokens do not say.
func expiryOf(token string) time.Time {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return time.Time{}
	}
	var claims struct {
		Expiry float64 `json:"exp"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || wire.Unmarshal(payload, &claims) != nil || claims.Expiry == 0 {
		return time.Time{}
	}
	return time.Unix(int64(claims.Expiry), 0)
}
