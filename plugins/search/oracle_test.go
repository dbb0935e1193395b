package search

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
)

func pick(random *rand.Rand, count int, parts ...string) string {
	var text string
	for range count {
		text += parts[random.IntN(len(parts))]
	}
	return text
}

func TestShortCutsFindWhatTheRegexpAloneFinds(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		pattern := pick(random, 1+random.IntN(4), "a", "ab", "Q", "k", "s", "é", "İ", "\uFFFD", "[ab]", "[Aa]", `\d`, `\w+`, ".", "b*", "(ab|Q)", "(a|b*)", "(ba){2}", "(Q)?", "^", "$", `\b`, `\B`, "[^a]", `\s+`, `\pL{2,3}`, "(?m:^)", "(?m:$)", `\z`, "(a*)*", "a+?", "|", "(?i:aB)", "(?-i:Q)")
		ignoreCase := random.IntN(3) == 0
		text := pick(random, 40, "a", "b", "A", "B", "Q", "q", "k", "\u212a", "ſ", "é", "É", "İ", "i", "\xe7", "7", " ", "\n", "\r\n")
		m, err := newMatcher(pattern, ignoreCase, false)
		e2e.NoError(t, err)
		agreesWithRegexp(t, m, text)
	}
}

func FuzzMatcher(f *testing.F) {
	f.Add(`(?i)\bk[^a]{2,}$|é+`, "K ſé\r\n\xe7kxx")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if m, err := newMatcher(pattern, false, false); err == nil {
			agreesWithRegexp(t, m, text)
		}
	})
}

func agreesWithRegexp(t *testing.T, m *matcher, text string) {
	t.Helper()
	var want []int
	at := 0
	for line := range strings.Lines(text) {
		if m.re.MatchString(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")) {
			want = append(want, at)
		}
		at += len(line)
	}
	if got := slices.Collect(m.lines([]byte(text))); !slices.Equal(got, want) {
		t.Fatalf("%s in %q: lines at %v, want %v", m.re, text, got, want)
	}
}

func TestAPatternWithTooManyStatesStillMatches(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(7, 8))
	m, _ := newMatcher(`a.{14}$`, false, false)
	var text []byte
	var want []int
	for range 2000 {
		line := pick(random, 30, "a", "b")
		if line[15] == 'a' {
			want = append(want, len(text))
		}
		text = append(text, line+"\n"...)
	}
	if got := slices.Collect(m.lines(text)); !slices.Equal(got, want) {
		t.Errorf("%d lines match, want %d", len(got), len(want))
	}
}

func TestLinesAreCountedAcrossBlocks(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	text := pick(random, 400, "needle", "needle\n", "\n", strings.Repeat("x", 999), strings.Repeat("y", 999)+"\n") + strings.Repeat("z", 3*blockBytes) + "needle"
	path := filepath.Join(t.TempDir(), "large")
	e2e.WriteFile(t, path, text)
	want := len(regexp.MustCompile(`(?m)needle$`).FindAllString(text, -1))
	for _, multiline := range []bool{false, true} {
		m, _ := newMatcher(`needle$`, false, multiline)
		if got, err := m.count(t.Context(), &source{}, anywhere, path, -1); got != want || err != nil {
			t.Errorf("multiline %v: %d lines, %v; want %d", multiline, got, err, want)
		}
	}
}

func TestWalkIgnoresWhatGitIgnores(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 6))
	top, home := t.TempDir(), t.TempDir()
	git := func(dir string, args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("git %v: %v", args, err)
		}
		return string(out)
	}
	git(top, "init", "-q")
	e2e.WriteFile(t, top+"/.git/info/exclude", "excluded\n")
	e2e.WriteFile(t, home+"/.config/git/ignore", "*.swp\n")
	const cases = 60
	for i := range cases {
		for _, dir := range []string{"", "a/", "a/b/", "a/a/b/", "b/"} {
			for _, name := range []string{"x.go", "y.log", "{c}", "#d", "e f "} {
				e2e.WriteFile(t, fmt.Sprintf("%s/%d/%s%s", top, i, dir, name), "")
			}
		}
		for _, dir := range []string{"", "a/"} {
			var rules string
			for range 3 {
				rules += pick(random, 1, "", "", "!") + pick(random, 1, "", "", "/", "**/", "a/", "a/**/", "*/") +
					pick(random, 1, "b", "b/", "*.log", "*", "**", "b/**", "x.go/", "[!x].*", "?.go", "{c}", `\#d`, "#d", `e f\ `) + pick(random, 1, "\n", "\r\n", "  \n")
			}
			e2e.WriteFile(t, fmt.Sprintf("%s/%d/%s.gitignore", top, i, dir), pick(random, 1, "", "\uFEFF")+rules)
		}
	}
	e2e.WriteFile(t, top+"/0/a/excluded", "")
	e2e.WriteFile(t, top+"/0/a/x.swp", "")

	listed := strings.FieldsFunc(git(top, "ls-files", "-z", "--others", "--exclude-standard"), func(r rune) bool { return r == 0 })
	roots := []string{""}
	for i := range cases {
		roots = append(roots, fmt.Sprint(i, "/a/"))
	}
	for _, root := range roots {
		want := slices.DeleteFunc(slices.Clone(listed), func(path string) bool { return !strings.HasPrefix(path, root) })
		if len(want) == 0 {
			continue // git may ignore the folder itself, and then a search that starts in it does not
		}
		w := &walk{root: filepath.Join(top, root), userHome: home, depth: -1, keep: func(string) bool { return true }}
		e2e.NoError(t, w.run(t.Context()))
		for _, f := range w.hits {
			if at := slices.Index(want, f.path[len(top)+1:]); at >= 0 {
				want = slices.Delete(want, at, at+1)
			} else {
				t.Errorf("from %q: git ignores %q", root, f.path)
			}
		}
		if len(want) > 0 {
			t.Errorf("from %q: git lists %q too", root, want)
		}
	}
}

// BenchmarkSearch goes over Go's own source. A glob is the walk alone.
func BenchmarkSearch(b *testing.B) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	e2e.NoError(b, err)
	search := func(b *testing.B, pattern string, content *matcher) {
		for b.Loop() {
			w := &walk{root: strings.TrimSpace(string(goroot)) + "/src", depth: -1, keep: globMatcher(pattern), content: content}
			if err := w.run(b.Context()); err != nil || w.searched == 0 {
				b.Fatalf("searched %d files: %v", w.searched, err)
			}
		}
	}
	b.Run("glob", func(b *testing.B) { search(b, "**/*_plan9.go", nil) })
	for name, pattern := range map[string]string{
		"literal": `ErrQueueTimeout`, "inner literal": `func \w+Walrus\(`, "alternatives": `type (Nested|Bulk)Pool struct`,
		"lower case": `^const dining[A-Z][a-z]+ = [0-9]+`, "any case": `(?i)connection timed out`, "no literal": `[0-9a-f]{40}`, "line ends": `[ \t]+$`,
	} {
		b.Run(name, func(b *testing.B) {
			m, _ := newMatcher(pattern, false, false)
			search(b, "**", m)
		})
	}
}
