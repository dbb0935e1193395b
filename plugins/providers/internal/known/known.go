// Package known holds the windows and prices of hosted models.
//
// The table is an extract of Charm's catwalk catalogue (MIT licence). Asking
// that library means decoding all of it, which would be much of verboo's
// start-up time.
package known

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/verboo-kernel/verboo/events"
)

//go:generate go test -run TestTableMatchesCatwalk -update

//go:embed models.tsv
var table string

// A Model is a row of the table.
type Model struct {
	ContextWindow, MaxOutput int
	Price                    events.Price
	Reasons, Images          bool
}

// Lookup finds a vendor's model.
func Lookup(vendor, id string) (m Model, ok bool) {
	_, row, ok := strings.Cut(table, "\n"+vendor+"/"+id+"\t")
	if !ok {
		return m, false
	}
	p := &m.Price
	_, err := fmt.Sscanln(row, &m.ContextWindow, &m.MaxOutput, &p.Input, &p.Output, &p.CacheRead, &p.CacheWrite, &m.Reasons, &m.Images)
	return m, err == nil
}
