package markdown

import (
	"strings"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
)

func (s *Stream) joinsTable(text string) bool {
	if !strings.Contains(text, "|") {
		return false
	}
	return strings.Count(s.table, "\n") != 1 || tableRule().MatchString(text)
}

func (s *Stream) flushTable() []string {
	source := strings.TrimSuffix(s.table, "\n")
	s.table = ""
	if source == "" {
		return nil
	}
	if !strings.Contains(source, "\n") {
		return s.emit(s.proseRows(look.Margin, source))
	}
	source = keepBars(source)
	var rows []string
	for _, row := range s.tables.set(s.look.Palette, min(max(12, s.look.Width-len(look.Margin)), s.tableWidth(source)), source) {
		if strings.Trim(row, "─┼ ") == "" {
			row = s.look.Faint.Render(row)
		} else {
			row = strings.ReplaceAll(row, "│", s.look.Faint.Render("│"))
		}
		rows = append(rows, s.look.Break(look.Margin, look.Margin, row)...)
	}
	return s.emit(rows)
}

// tableWidth is what a table needs. Glamour would stretch it over any width.
func (s *Stream) tableWidth(source string) int {
	widest := map[int]int{}
	for line := range strings.SplitSeq(source, "\n") {
		if tableRule().MatchString(line) {
			continue
		}
		for i, cell := range strings.Split(strings.Trim(line, "| "), "|") {
			widest[i] = max(widest[i], s.look.Cells(strings.TrimSpace(cell)))
		}
	}
	total := -1 // the last column has no bar after it
	for _, width := range widest {
		total += width + 3
	}
	return total
}

// keepBars hides the bars that divide no cells: those in code, and those beyond
// the last column. Glamour would drop the text that they push out of the table.
func keepBars(source string) string {
	lines := strings.Split(source, "\n")
	columns := strings.Count(strings.Trim(lines[1], "| "), "|") + 1
	for i, line := range lines {
		parts := strings.Split(strings.ReplaceAll(strings.TrimSpace(line), `\|`, hiddenBar), "`")
		for code := 1; code < len(parts)-1; code += 2 {
			parts[code] = strings.ReplaceAll(parts[code], "|", hiddenBar)
		}
		cells := strings.SplitN(strings.TrimSuffix(strings.TrimPrefix(strings.Join(parts, "`"), "|"), "|"), "|", columns)
		cells[len(cells)-1] = strings.ReplaceAll(cells[len(cells)-1], "|", hiddenBar)
		lines[i] = "|" + strings.Join(cells, "|") + "|"
	}
	return strings.Join(lines, "\n")
}
