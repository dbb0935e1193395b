package sandbox

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
)

func TestWrites(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.outside(`mkdir -p ~/.cache/go-build ~/data ~/other .claude .husky; echo {} > .claude/settings.json; echo {} > .mcp.json
		touch .husky/keep; git add .; git commit -qm settings; git config core.hooksPath .husky`)
	f.open(Settings{Writable: []string{"~/data"}})
	f.works("echo x > new", "echo x > /tmp/kept", `test -f "$TMPDIR/kept"`, "touch ~/.cache/go-build/x ~/data/x", "git stash -u; git stash pop",
		"git add new; git commit -qm second")
	f.blocked("touch ~/x", "touch ~/other/x", "ln -s ~/other link; touch link/x", "touch .git/hooks/pre-commit", "touch .husky/pre-commit",
		"echo >> .git/config", "git config a.b c", "mv .git moved", "echo > .claude/settings.json", "mv .claude moved", "rm .mcp.json",
		"mkdir -p .verboo; touch .verboo/settings.json")
	f.outside(`test -f new -a -f ~/data/x -a ! -e .verboo -a ! -e .agents; git log -1 | grep second`)
	f.box.Close()
	f.outside("test ! -e ~/.verboo/projects/p/sandbox")
}

func TestNewSettingsAreSetAside(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.outside("mkdir shared; ln -s shared .claude")
	f.open(Settings{})
	f.blocked("touch .claude/settings.json")
	out, _ := f.inside("echo {} > aru.json; echo . > .git/commondir; rm .claude; mkdir .claude")
	if strings.Count(out, "renamed to") != 3 {
		t.Errorf("the model was told: %s", out)
	}
	f.outside("test ! -e aru.json -a ! -e .git/commondir -a -L .claude -a -f aru.json.refused-*")
}

func TestReads(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.outside(`mkdir -p ~/.ssh ~/.aws ~/.verboo conf/secrets a/b docs
		touch ~/.ssh/id ~/.aws/credentials ~/.verboo/settings.json ~/cloud.json ~/notes conf/secrets/token a/b/x.vault docs/guide
		git add conf; git commit -qm secrets`)
	f.env = append(f.env, "GOOGLE_APPLICATION_CREDENTIALS="+f.UserHome+"/cloud.json", "AWS_PROFILE=dummy", "GITHUB_TOKEN=dummy", "PGPASSWORD=dummy",
		"SSH_AUTH_SOCK=dummy", "DATABASE_URL=postgres://me:dummy@localhost", "TOKENIZERS_PARALLELISM=1", "TEST_TOKEN=1")
	f.deny("Read(conf/secrets/**)", "Read(*.vault)", "Edit(docs/**)")
	f.open(Settings{Env: []string{"TEST_TOKEN"}})
	f.blocked("cat ~/.ssh/id", "cat ~/.aws/credentials", "cat ~/cloud.json", "cat ~/.verboo/settings.json", "chmod 700 ~/.ssh",
		"cat conf/secrets/token", "mv conf moved", "cat a/b/x.vault", "mv a moved", "touch docs/new")
	f.works("cat ~/notes docs/guide", `test "$TOKENIZERS_PARALLELISM$TEST_TOKEN" = 11`, "! env | grep dummy",
		"echo more >> README.md; git commit -qam third")
	f.outside("git cat-file -e HEAD:conf/secrets/token")
}

func TestWorktree(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.outside("mkdir secrets; touch secrets/token; git add .; git commit -qm secrets; git worktree add -q ~/.verboo/worktrees/w; touch ~/.verboo/x")
	f.dir = f.Home + "/worktrees/w"
	f.deny("Read(/secrets/**)")
	f.open(Settings{})
	f.works("echo x > new; git add new; git commit -qm work; git pack-refs --all")
	f.blocked(`touch "`+f.Root+`/x"`, "echo > .git", "git config a.b c", `echo > "$(git rev-parse --git-dir)/commondir"`,
		`touch "$(git rev-parse --git-common-dir)/hooks/x"`, "cat secrets/token", "ls ~/.verboo")
	f.outside("git log -1 | grep work")
}

// serve answers each connection with a line.
func serve(t *testing.T, network, address string) net.Addr {
	listener, err := net.Listen(network, address)
	e2e.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprintln(conn, "hello")
			conn.Close()
		}
	}()
	return listener.Addr()
}

func TestNetwork(t *testing.T) {
	t.Parallel()
	first, second := serve(t, "tcp", "127.0.0.1:0").(*net.TCPAddr).Port, serve(t, "tcp", "127.0.0.1:0").(*net.TCPAddr).Port
	reach := func(port int) string { return fmt.Sprintf("grep hello < /dev/tcp/127.0.0.1/%d", port) }

	f := newFixture(t)
	socket := serve(t, "unix", f.UserHome+"/s").String()
	f.open(Settings{Ports: []uint16{uint16(first)}})
	f.works(reach(first), "test ! -S "+socket)
	f.blocked(reach(second))

	f = newFixture(t)
	f.open(Settings{Network: "all"})
	f.works(reach(second))
}

func TestCommandsShareALoopback(t *testing.T) {
	t.Parallel()
	e2e.Need(t, "node")
	f := newFixture(t)
	f.open(Settings{})
	server, hold := f.confine(`node -e "net.createServer(c => c.end('hello')).listen(8080, '127.0.0.1', console.log); process.stdin.on('end', process.exit).resume()"`)
	defer hold.Release()
	input, _ := server.StdinPipe()
	output, _ := server.StdoutPipe()
	e2e.NoError(t, server.Start())
	_, _ = bufio.NewReader(output).ReadString('\n')
	f.works("grep hello < /dev/tcp/127.0.0.1/8080")
	f.outside("test -d .verboo") // the server still needs its placeholder
	input.Close()
	_ = server.Wait()
}

func TestTestRunners(t *testing.T) {
	t.Parallel()
	for program, script := range map[string]string{
		"go": `printf 'module m\n' > go.mod; printf 'package m\nimport "testing"\nfunc TestA(t *testing.T) { t.TempDir() }\n' > a_test.go
			go test -vet=off`,
		"npm":    `echo '{"scripts": {"test": "node -e 0"}}' > package.json; npm test`,
		"pytest": `printf 'def test_a(tmp_path): assert tmp_path.exists()\n' > test_a.py; PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -q`,
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			e2e.Need(t, program)
			f := newFixture(t)
			if program == "go" { // an empty cache would have to build the standard library
				cache, _ := exec.Command("go", "env", "GOCACHE").Output()
				f.env = append(f.env, "GOCACHE="+strings.TrimSpace(string(cache)), "CGO_ENABLED=0")
			}
			f.outside("touch ~/.npmrc ~/.netrc")
			f.open(Settings{})
			f.works(script)
		})
	}
}

func TestHomeIsNoProject(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Root = f.UserHome
	if _, err := New(Settings{}, f.Project, t.TempDir(), nil); err == nil || !strings.Contains(err.Error(), "home folder") {
		t.Errorf("got %v", err)
	}
}

func TestSeatbeltProfile(t *testing.T) {
	t.Parallel()
	const tree = `/home/.verboo/a ") b`
	args := seatbelt{}.prefix(&layout{writable: []string{tree}, readOnly: []string{tree + "/.git"}, hidden: []string{"/home/.verboo"}})
	want := []string{sandboxExec, "-D", "P0=/home/.verboo", "-D", "P1=" + tree, "-D", "P2=" + tree + "/.git", "-D", "P3=" + tree, "-p"}
	profile := args[len(args)-2]
	if !slices.Equal(args[:len(args)-2], want) || strings.Contains(profile, "/home") || strings.Contains(profile, "*:*") ||
		strings.Count(profile, "(") != strings.Count(profile, ")") || !strings.Contains(profile, `(deny file-write* (subpath (param "P2")))`) {
		t.Errorf("got %q", args)
	}
}

// What the sandbox adds to a command is the difference from "bare".
func BenchmarkCommand(b *testing.B) {
	f := newFixture(b)
	f.outside("mkdir -p ~/.ssh ~/.aws ~/.npm ~/.cache/go-build ~/go/pkg/mod; touch ~/.netrc")
	f.open(Settings{})
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			f.outside(":")
		}
	})
	b.Run("confined", func(b *testing.B) {
		for b.Loop() {
			f.works(":")
		}
	})
	f.outside("mkdir -p d{0..999}; touch d{0..999}/f{0..9} .env; touch -d yesterday d*")
	f.deny("Read(.env)")
	f.works(":")
	b.Run("confined, searching 10000 files for a deny rule", func(b *testing.B) {
		for b.Loop() {
			f.works(":")
		}
	})
	if _, err := os.Stat(f.dir + "/.verboo"); err == nil {
		b.Error("a placeholder was left")
	}
}
