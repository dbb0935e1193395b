package prose

import "testing"

func TestTextIsLaidOut(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Count(0, "line"), "0 lines"},
		{Count(1, "line"), "1 line"},
		{OneLine(" a\r\n\tb\x1b "), "a b\x1b"},
		{PlainLine(" a\x1b[0m\nb\x00"), "a [0m b"},
		{Table([]string{"NAME\tSTATE", "é\tready"}), "NAME  STATE\né     ready"},
		{Table(nil), ""},
		{string(EscapeBytes([]byte("é\xe7\uFFFD"), "<%02X>")), "é<E7>\uFFFD"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
