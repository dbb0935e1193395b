package wide

import (
	"fmt"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

// A job is one run in a world that several share.
type job struct {
	name, want string
	replies    []scripted.Reply
	mode       string
}

func runJobs(b *testing.B, w *e2e.World, jobs []job) {
	for _, j := range jobs {
		b.Run(j.name, func(b *testing.B) {
			if j.mode == "sandbox" {
				e2e.Need(b, "bwrap")
			}
			own := *w
			own.T = b
			measure(b, &own, headless, j.replies, j.want, "--permission-mode="+j.mode)
		})
	}
}

func call(tool string, args scripted.Args) []scripted.Reply {
	return []scripted.Reply{scripted.Call(tool, args)}
}

// checkOut commits n files, 20 to a folder, and one more that holds "needle".
func checkOut(w *e2e.World, n int) {
	var commit strings.Builder
	commit.WriteString("commit refs/heads/main\ncommitter Test <test@example.com> 0 +0000\ndata 0\n")
	add := func(path, text string) { fmt.Fprintf(&commit, "M 644 inline %s\ndata %d\n%s\n", path, len(text), text) }
	for i := range n {
		add(fmt.Sprintf("src/%d/%d/%d.go", i/1000, i/20%50, i), fmt.Sprintln(strings.Repeat(line, 10), i))
	}
	add("src/0/0/rare.md", "needle\n")
	cmd := w.Command("git", "fast-import", "--quiet")
	cmd.Stdin = strings.NewReader(commit.String())
	e2e.NoError(w.T, cmd.Run())
	w.Git("reset", "-q", "--hard")
}

func BenchmarkRepository(b *testing.B) {
	sizes(b, "files", 10_000, func(b *testing.B, n int) {
		w := newWorld(b, "")
		checkOut(w, n)
		var commands []scripted.Reply
		for i := range 10 {
			commands = append(commands, scripted.Shell(fmt.Sprintf("echo step %d | tee out.txt", i)))
		}
		runJobs(b, w, []job{
			{"start", "", nil, "default"},
			{"Glob", "rare.md", call("Glob", scripted.Args{"pattern": "**/*.md"}), "default"},
			{"Glob-all", ".go", call("Glob", scripted.Args{"pattern": "**/*.go"}), "default"},
			{"Grep", "rare.md", call("Grep", scripted.Args{"pattern": "needle"}), "default"},
			{"Grep-all", "forty", call("Grep", scripted.Args{"pattern": "forty", "output_mode": "content"}), "default"},
			{"write", "step 0", commands[:1], "bypassPermissions"},
			{"write-10", "step 9", commands, "bypassPermissions"},
			{"sandbox", "step 0", commands[:1], "sandbox"},
			{"sandbox-10", "step 9", commands, "sandbox"},
			// The gate must look for secrets in the whole tree; grep stops at its first file.
			{"gate", "passed", []scripted.Reply{scripted.Shell("grep -rq forty . && echo passed")}, "default"},
		})
	})
}

func BenchmarkLargeFile(b *testing.B) {
	sizes(b, "MB", 10, func(b *testing.B, n int) {
		w, lines := newWorld(b, ""), n<<20/len(line)
		w.Write("large.log", strings.Repeat(line, lines)+"needle\n")
		runJobs(b, w, []job{
			{"Read-start", "forty", call("Read", scripted.Args{"file_path": "large.log", "limit": 20}), "default"},
			{"Read-end", "needle", call("Read", scripted.Args{"file_path": "large.log", "offset": lines - 20}), "default"},
			{"Grep", "needle", call("Grep", scripted.Args{"pattern": "needle", "output_mode": "content"}), "default"},
			{"Grep-regexp", "needle", call("Grep", scripted.Args{"pattern": `^\w+$`, "output_mode": "content"}), "default"},
			{"cat", "needle", []scripted.Reply{scripted.Shell("cat large.log")}, "default"},
		})
	})
}
