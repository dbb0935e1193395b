package clip

import "testing"

func TestAPageEndsBetweenCharacters(t *testing.T) {
	for offset, want := range map[int]string{0: "a\n[5 more bytes: go on with offset 1]", 1: "€\n[2 more bytes: go on with offset 4]", 4: "é", 9: ""} {
		if got, more := Page("a€é", offset, 3); got != want || more != (offset < 4) {
			t.Errorf("from %d: got %q, %t", offset, got, more)
		}
	}
}
