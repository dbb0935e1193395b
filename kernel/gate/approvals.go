package gate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/internal/sharedfile"
	"github.com/verboo-kernel/verboo/internal/userjson"
	"github.com/verboo-kernel/verboo/rules/permission"
)

const approvalsVersion = 1

// approvals is the file of "always" answers, which users may edit.
type approvals struct {
	Version int `json:"version"`
	// Agents holds allow rules by agent type.
	Agents map[string][]string `json:"agents"`
}

// Remember allows rules for one type of agent from now on, in this process and
// in later ones. It keeps what other processes have saved meanwhile.
func (g *Gate) Remember(agentType string, rules []string) error {
	for _, rule := range rules {
		if err := permission.CheckRule(rule); err != nil {
			return err
		}
	}
	g.saving.Lock()
	defer g.saving.Unlock()
	err := sharedfile.Update(g.file, func([]byte) ([]byte, error) {
		saved, err := readApprovals(g.file)
		if err != nil {
			return nil, err
		}
		all := slices.Concat(saved.Agents[agentType], rules)
		slices.Sort(all)
		saved.Agents[agentType] = slices.Compact(all)
		g.approved.Store(saved)
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(saved)
		return []byte(text.String()), err
	})
	if err != nil {
		return fmt.Errorf("save the approval: %w", err)
	}
	return nil
}

func readApprovals(file string) (*approvals, error) {
	saved := &approvals{Version: approvalsVersion}
	setting, err := userjson.Read(file)
	if err == nil {
		err = userjson.Decode(setting, saved)
	}
	switch {
	case saved.Version != approvalsVersion:
		return nil, fmt.Errorf("%s has version %d, and this verboo reads version %d", file, saved.Version, approvalsVersion)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case saved.Agents == nil:
		saved.Agents = map[string][]string{}
	}
	return saved, nil
}
