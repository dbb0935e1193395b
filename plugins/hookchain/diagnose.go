package hookchain

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/userjson"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/chain"
)

func (g *engine) diagnose(ctx context.Context, host *sdk.Host, _ events.Scope) []events.Finding {
	path := g.source.path
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) && !g.source.named {
		if !g.on {
			return []events.Finding{{Check: "rules", Health: events.Healthy, Detail: "there are none"}}
		}
		return []events.Finding{{Check: "rules", Health: events.Warning, Detail: "hook chains are on, but there are no rules", Remedy: "Write some in " + path + "."}}
	}
	report, health, err := g.review(ctx, host, path)
	if err != nil {
		report = err.Error()
	}
	found := events.Finding{Check: "rules", Health: health, Detail: report}
	if health != events.Healthy {
		found.Remedy = fmt.Sprintf(`Mend %s, and try "verboo rules check".`, path)
	}
	return []events.Finding{found}
}

// review lists every problem in a rule file. It fails if the file cannot be read.
func (g *engine) review(ctx context.Context, host *sdk.Host, path string) (report string, health events.Health, err error) {
	file, err := userjson.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no rule file %s", path)
	}
	if err != nil {
		return "", events.Broken, err
	}
	config, problems := chain.Parse(file)
	if config != nil {
		problems = slices.Concat(problems, unknownNames(ctx, host, config), unknownModels(ctx, host, config))
	}
	var out strings.Builder
	warnings := 0
	for _, p := range problems {
		fmt.Fprintln(&out, p)
		if p.Warning {
			warnings++
		}
	}
	if len(problems) > warnings {
		fmt.Fprintf(&out, "%s, %s.", prose.Count(len(problems)-warnings, "error"), prose.Count(warnings, "warning"))
		return out.String(), events.Broken, nil
	}
	fmt.Fprintf(&out, "OK: %s, %s.", prose.Count(len(config.Rules), "rule"), prose.Count(warnings, "warning"))
	if !config.Enabled {
		out.WriteString("\nNone will fire, since the file says \"enabled\": false.")
	} else if !g.on {
		fmt.Fprintf(&out, "\nRules apply to runs with --%s or %s=1.", switchFlag, chain.SwitchVariable)
	}
	if warnings > 0 {
		return out.String(), events.Warning, nil
	}
	return out.String(), events.Healthy, nil
}
