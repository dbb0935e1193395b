package web

import (
	"regexp"
	"testing"
)

func TestCellsNeverRunTogether(t *testing.T) {
	for page, want := range map[string]string{
		"<table><tr><th>a<th>b<tr><td>1<td>2</table>":                 `\| 1 \| 2 \|`,
		"<table><tr><td>0<br>1<td>2</table>":                          `<br />1 \| 2 \|`,
		"<table><tr><td>1<td>2<tr><td><ul><li>a</ul><td>b</table>":    `1\s+2`,
		`<table role="presentation"><tr><td>1</td><td>2</td></table>`: `1\s+2`,
	} {
		if got, err := markdown(t.Context(), page, "http://a.test"); err != nil || !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s gave %q, %v", page, got, err)
		}
	}
}
