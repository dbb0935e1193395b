package known

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"charm.land/catwalk/pkg/embedded"
)

var update = flag.Bool("update", false, "rewrite models.tsv from catwalk")

func TestTableMatchesCatwalk(t *testing.T) {
	vendors := []string{"anthropic", "deepseek", "gemini", "groq", "openai", "openrouter"}
	date := regexp.MustCompile(`-\d{8}$`)
	var rows []string
	for _, provider := range embedded.GetAll() {
		if !slices.Contains(vendors, string(provider.ID)) {
			continue
		}
		for _, m := range provider.Models {
			// Either of catwalk's two cache prices may be the one for reading: it is the lower.
			read := m.CostPer1MIn
			for _, price := range []float64{m.CostPer1MInCached, m.CostPer1MOutCached} {
				if price > 0 {
					read = min(read, price)
				}
			}
			for _, id := range slices.Compact([]string{m.ID, date.ReplaceAllString(m.ID, "")}) {
				rows = append(rows, fmt.Sprintf("%s/%s\t%d\t%d\t%.6g\t%.6g\t%.6g\t%.6g\t%t\t%t\n", provider.ID, id, m.ContextWindow, m.DefaultMaxTokens,
					m.CostPer1MIn, m.CostPer1MOut, read, max(m.CostPer1MIn, m.CostPer1MInCached), m.CanReason, m.SupportsImages))
			}
		}
	}
	slices.Sort(rows)
	want := "model\twindow\tmax_output\tinput\toutput\tcache_read\tcache_write\treasons\timages\n" + strings.Join(rows, "")
	if *update {
		if err := os.WriteFile("models.tsv", []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if table != want {
		t.Error("models.tsv is out of date: run go generate")
	}
}
