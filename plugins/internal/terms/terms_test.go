package terms

import (
	"strings"
	"testing"
)

func TestCaseAndAccentsDoNotCount(t *testing.T) {
	for query, text := range map[string]string{
		"SEMANTICOS": "commits semânticos", "ação": "ACAO", "cafe\u0301": "Café", "テスト": "単体テストを書く", "parse_config": "func ParseConfig",
	} {
		if q := Parse(query); q.Score(Fold(text)) != len(strings.Join(q, "")) || len(q) == 0 {
			t.Errorf("%q does not find %q", query, text)
		}
	}
	if score := Parse("zebra").Score(Fold("horse")); score != 0 {
		t.Errorf("score %d for no match", score)
	}
}

func TestExcerptHoldsTheMatch(t *testing.T) {
	filler := strings.Repeat("lorem ipsum ", 500)
	for _, text := range []string{"Agulhá " + filler, filler + "Agulhá " + filler, filler + "Agulhá"} {
		if got := Parse("agulha").Excerpt(text, 200); !strings.Contains(got, "Agulhá") || len(got) > 210 {
			t.Errorf("excerpt %q", got)
		}
	}
}
