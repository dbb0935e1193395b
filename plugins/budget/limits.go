package budget

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/userjson"
)

// A unit is something that a budget counts.
type unit struct {
	flag, setting, option, usage string
	// of measures usage, and rates says the most that a model's tokens can come to.
	of     func(events.Usage) float64
	rates  func(events.Model) (input, output float64, known bool)
	format func(float64) string
}

var units = [...]unit{{
	flag: "max-budget-usd", setting: "maxBudgetUsd", option: "budget_usd",
	usage: "stop before the session, workers included, costs more than these `dollars`",
	of:    func(u events.Usage) float64 { return u.CostUSD },
	rates: func(m events.Model) (float64, float64, bool) {
		if m.Price == nil {
			return 0, 0, false
		}
		return max(m.Price.Input, m.Price.CacheWrite) / 1e6, m.Price.Output / 1e6, true
	},
	format: func(n float64) string {
		if n > 0 && n < 0.1 {
			return fmt.Sprintf("$%.4f", n)
		}
		return fmt.Sprintf("$%.2f", n)
	},
}, {
	flag: "max-budget-tokens", setting: "maxBudgetTokens", option: "budget_tokens",
	usage:  "stop before the session, workers included, uses more than these `tokens`",
	of:     func(u events.Usage) float64 { return float64(u.Tokens()) },
	rates:  func(events.Model) (float64, float64, bool) { return 1, 1, true },
	format: func(n float64) string { return fmt.Sprintf("%.0f tokens", n) },
}}

// A limit is one budget.
type limit struct {
	unit
	amount float64
}

func readLimits(setup events.Setup) (limits []limit, err error) {
	for _, u := range units {
		amount := math.Inf(1)
		for _, s := range setup.Settings[u.setting] {
			var n float64
			if err := userjson.Decode(s, &n); err != nil || n <= 0 {
				return nil, fmt.Errorf("%s: %s must be a number above 0", userjson.Place(s, 0), u.setting)
			}
			if !s.Untrusted || n < amount {
				amount = n
			}
		}
		if text, given := setup.Flags[u.flag]; given {
			amount, err = strconv.ParseFloat(strings.TrimSpace(text), 64)
			if err != nil || math.IsNaN(amount) || math.IsInf(amount, 0) || amount <= 0 {
				return nil, fmt.Errorf("--%s must be a plain number above 0, not %q", u.flag, text)
			}
		}
		if !math.IsInf(amount, 1) {
			limits = append(limits, limit{u, amount})
		}
	}
	return limits, nil
}
