package pathname

import "testing"

func TestAPathIsCompleted(t *testing.T) {
	for path, want := range map[string]string{"~/a": "/home/a", "~a": "/dir/~a", "a/~/b": "/dir/a/~/b", "../a": "/a", "/a": "/a"} {
		if got := Absolute("/home", "/dir", path); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestBelowGoesByWholeNames(t *testing.T) {
	for _, c := range []struct {
		dir, path, want string
		inside          bool
	}{
		{"/a", "/a", ".", true},
		{"/a", "/a/b/c", "b/c", true},
		{"/a", "/ab", "/ab", false},
		{"/a/b", "/a", "/a", false},
		{"/", "/", ".", true},
		{"/", "/a", "a", true},
	} {
		if got, inside := Below(c.dir, c.path); got != c.want || inside != c.inside {
			t.Errorf("Below(%q, %q) = %q, %v", c.dir, c.path, got, inside)
		}
	}
}
