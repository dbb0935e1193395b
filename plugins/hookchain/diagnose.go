package hookchain

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

func (g *engine) diagnose(ctx context.Context, host *sdk.Host, _ events.Scope) []events.Finding {
	found := events.Finding{Check: "rules", Health: events.Broken, Remedy: fmt.Sprintf(`Mend %s, and try "verboo rules check".`, g.source.path)}
	if _, err := os.Lstat(g.source.path); errors.Is(err, fs.ErrNotExist) && !g.source.named {
		if !g.on {
			return []events.Finding{{Check: "rules", Health: events.Healthy, Detail: "there are none"}}
		}
		found.Health, found.Detail, found.Remedy = events.Warning, "hook chains are on, but there are no rules", "Write some in "+g.source.path+"."
		return []events.Finding{found}
	}
	checked, err := g.check(ctx, host, g.source.path)
	switch found.Detail = checked.Output; {
	case err != nil:
		found.Detail = err.Error()
	case checked.ExitCode != 0:
	case strings.HasPrefix(checked.Output, soundPrefix): // no warning comes before it
		found.Health, found.Remedy = events.Healthy, ""
	default:
		found.Health = events.Warning
	}
	return []events.Finding{found}
}
