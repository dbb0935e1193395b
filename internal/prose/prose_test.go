package prose

import "testing"

func TestTextIsLaidOut(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Count(0, "line"), "0 lines"},
		{Count(1, "line"), "1 line"},
		{OneLine(" a\r\n\tb\x1b "), "a b\x1b"},
		{PlainLine(" a\x1b[0m\nb\x00"), "a [0m b"},
		{Printable("a\r\n\tb\r\x1b[2J\x7f\u009b\u202e👩\u200d💻"), "a\n\tb␍␛[2J<U+007F><U+009B><U+202E>👩\u200d💻"},
		{Visible("é\r\n\t\u200b\u202e"), "é␍␊\t<U+200B><U+202E>"},
		{StripEscapes("\x1b[1;31ma\x1b(B\x1b]0;title\ab\a"), "ab\a"},
		{Tokens(-1), "0"},
		{Tokens(999), "999"},
		{Tokens(8000), "8k"},
		{Tokens(24_840), "24.8k"},
		{Tokens(999_950), "1M"},
		{Table([]string{"NAME\tSTATE", "é\tready"}), "NAME  STATE\né     ready"},
		{Table(nil), ""},
		{string(EscapeBytes([]byte("é\xe7\uFFFD"), "<%02X>")), "é<E7>\uFFFD"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
