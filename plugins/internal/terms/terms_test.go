package terms

import (
	"slices"
	"strings"
	"testing"
)

func TestCaseAndAccentsDoNotCount(t *testing.T) {
	for query, text := range map[string]string{
		"SEMANTICOS": "commits semânticos", "ação": "ACAO", "cafe\u0301": "Café", "テスト": "単体テストを書く", "parse_config": "func ParseConfig",
	} {
		missing := func(word string) bool { return Query{word}.Score(Fold(text)) == 0 }
		if q := Parse(query); len(q) == 0 || slices.ContainsFunc(q, missing) {
			t.Errorf("%q does not find %q", query, text)
		}
	}
	if score := Parse("zebra").Score(Fold("horse")); score != 0 {
		t.Errorf("score %d for no match", score)
	}
}

func TestAWholeWordCountsDouble(t *testing.T) {
	if whole, part := Parse("test").Score("latest test"), Parse("test").Score("latest"); whole != 8 || part != 4 {
		t.Errorf("scores %d and %d", whole, part)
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
