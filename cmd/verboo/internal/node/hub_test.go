package node_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func startHub(t testing.TB, o server.Options) *server.Server {
	o.Host, o.Port, o.NoLog, o.NoSigs, o.JetStream, o.StoreDir, o.AuthTimeout = "127.0.0.1", server.RANDOM_PORT, true, true, true, t.TempDir(), 30
	s, err := server.NewServer(&o)
	e2e.NoError(t, err)
	s.Start()
	t.Cleanup(s.Shutdown)
	return s
}

// A team is a user's clone, its origin, and a hub. Its nodes share the user's model.
type team struct {
	*world
	hub    *server.Server
	origin string
}

func newTeam(t testing.TB, replies ...scripted.Reply) *team {
	hub := startHub(t, server.Options{})
	w := teamOn(newWorld(t, replies...), "--hub", hub.ClientURL())
	w.hub = hub
	return w
}

func teamOn(w *world, flags ...string) *team {
	w.flags = flags
	origin := filepath.Join(filepath.Dir(w.Dir), "app.git")
	w.Write("README", "the app\n")
	w.Commit()
	w.Git("init", "-q", "--bare", "--initial-branch=main", origin)
	w.Git("remote", "add", "origin", origin)
	w.Git("push", "-q", "origin", "main")
	return &team{world: w, origin: origin}
}

// node starts a node with a home of its own.
func (w *team) node(name string, flags ...string) *e2e.Process {
	w.T.Helper()
	machine := *w.World
	machine.Home, machine.Env = filepath.Join(filepath.Dir(w.Dir), name), maps.Clone(w.Env)
	machine.Dir, machine.Env["HOME"] = machine.Home, machine.Home
	machine.Write("~/.gitconfig", "")
	return (&world{World: &machine}).serve(append(append([]string{"--name", name, "--repo", w.origin}, w.flags...), flags...)...)
}

// checkouts lists the worktrees that a node has.
func (w *team) checkouts(node string) []string {
	found, err := filepath.Glob(filepath.Join(filepath.Dir(w.Dir), node, ".verboo/projects/*/checkouts/*/README"))
	e2e.NoError(w.T, err)
	return found
}

func TestWorkOnANodeComesBackAsABranch(t *testing.T) {
	t.Parallel()
	w := newTeam(t, scripted.Shell("cat unpushed.txt > copy.txt; rm README"), scripted.Say("Copied."), scripted.Say("Nothing to do."))
	w.Write(".verboo/settings.json", `{"worktree": {"setup": "echo built > built.txt"}}`)
	w.Commit()
	w.Git("push", "-q", "origin", "main")
	w.Write("unpushed.txt", "only here\n")
	w.Commit()
	w.Write("dirty.txt", "")

	e2e.Contains(t, w.task("submit", "copy it", "--id", "copy", "--verify", "test -f built.txt").Want(0).Stderr, "no running node", "uncommitted")
	w.node("ada", e2e.Bypass, "--trust-project", "--metrics-addr", "127.0.0.1:0")

	equal(t, "answer", w.task("wait", "copy").Want(0).Stdout, "Copied.\n")
	for range 2 {
		equal(t, "branch", w.task("fetch", "copy").Want(0).Stdout, "verboo/copy\n")
	}
	equal(t, "changes", w.Git("diff", "--name-status", "HEAD", "verboo/copy"), "D\tREADME\nA\tcopy.txt")
	equal(t, "content", w.Git("show", "verboo/copy:copy.txt"), "only here")
	w.Git("branch", "-f", "verboo/copy", "HEAD")
	e2e.Contains(t, w.task("fetch", "copy").Want(1).Stderr, "has other work")
	e2e.Contains(t, w.task("logs", "copy").Want(0).Stdout, "> copy it", "Copied.")
	e2e.Contains(t, w.Run(append([]string{"nodes"}, w.flags...)...).Want(0).Stdout, "ada", queue.NameOf(w.origin))

	w.task("wait", w.submit("look", "--id", "look")).Want(0)
	e2e.Contains(t, w.task("fetch", "look").Want(0).Stderr, "changed nothing")
	e2e.Eventually(t, "the worktrees to go", func() bool { return len(w.checkouts("ada")) == 0 })
}

func TestANodeKeepsToItsRepositoriesAndItsPolicy(t *testing.T) {
	t.Parallel()
	w := newTeam(t, scripted.Shell("touch x"), scripted.Say("I may not."))
	w.node("ada", "--allowedTools", "Bash(true)")
	other := []string{"--repo", w.origin + "-other"}
	w.submit("elsewhere", append(other, "--id", "other", "--commit", w.Git("rev-parse", "HEAD"))...)

	e2e.Contains(t, w.task("wait", w.submit("x", "--verify", "touch ran")).Want(2).Stderr, "does not allow the verify command")
	e2e.Contains(t, w.task("wait", w.submit("/plugins")).Want(2).Stderr, "only the server's owner")
	e2e.Contains(t, w.task("wait", w.submit("x", "--repo", w.origin, "--commit", strings.Repeat("a", 40))).Want(2).Stderr, "has no commit")
	w.task("wait", w.submit("touch it", "--verify", "true", "--permission-mode", "bypassPermissions")).Want(3)

	e2e.Contains(t, w.task(append([]string{"list"}, other...)...).Want(0).Stdout, "other  queued")
	e2e.Contains(t, w.Run(append([]string{"serve", "--name", "ada", "--repo", w.origin}, w.flags...)...).Want(1).Stderr, "already has a node named ada")
}

func TestANodeThatStallsLosesItsTaskAndItsResult(t *testing.T) {
	t.Parallel()
	w := newTeam(t)
	w.Model.Add(scripted.Shell("echo first > by; echo $$ > " + w.Path("pid") + "; sleep 600"))
	w.Model.Handle(func(r *scripted.Request) scripted.Reply {
		if len(r.Messages) == 1 {
			return scripted.Shell("echo second >> by")
		}
		return scripted.Say("Done.")
	})
	ada := w.node("ada", e2e.Bypass, "--lease", "4s")
	id := w.submit("sign it")
	pid := w.AwaitPID("pid")

	ada.Signal(syscall.SIGSTOP)
	w.node("bob", e2e.Bypass)
	w.task("wait", id).Want(0)
	ada.Signal(syscall.SIGCONT)

	e2e.WaitGone(t, pid)
	e2e.Eventually(t, "the worktree to go", func() bool { return len(w.checkouts("ada")) == 0 })
	equal(t, "node", w.show(id).Node, "bob")
	equal(t, "work", w.Git("show", strings.TrimSpace(w.task("fetch", id).Want(0).Stdout)+":by"), "second")
}

func TestANodeWithoutItsHubStopsItsTools(t *testing.T) {
	t.Parallel()
	w := newTeam(t)
	w.Model.Handle(func(*scripted.Request) scripted.Reply {
		return scripted.Shell("echo $$ > " + w.Path("pid") + "; sleep 600")
	})
	w.node("ada", e2e.Bypass, "--lease", "3s")
	w.submit("sleep")
	pid := w.AwaitPID("pid")

	w.hub.Shutdown()

	e2e.WaitGone(t, pid)
}

func TestACredentialsFileOpensTheHub(t *testing.T) {
	t.Parallel()
	pair := func(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
		keys, err := create()
		e2e.NoError(t, err)
		public, err := keys.PublicKey()
		e2e.NoError(t, err)
		return keys, public
	}
	sign := func(claims jwt.Claims, by nkeys.KeyPair) string {
		token, err := claims.Encode(by)
		e2e.NoError(t, err)
		return token
	}
	operator, operatorID := pair(nkeys.CreateOperator)
	account, accountID := pair(nkeys.CreateAccount)
	_, systemID := pair(nkeys.CreateAccount)
	user, userID := pair(nkeys.CreateUser)
	claims, accounts := jwt.NewAccountClaims(accountID), &server.MemAccResolver{}
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{MemoryStorage: -1, DiskStorage: -1, Streams: -1, Consumer: -1}
	e2e.NoError(t, accounts.Store(accountID, sign(claims, operator)))
	e2e.NoError(t, accounts.Store(systemID, sign(jwt.NewAccountClaims(systemID), operator)))
	hub := startHub(t, server.Options{TrustedKeys: []string{operatorID}, AccountResolver: accounts, SystemAccount: systemID})
	seed, err := user.Seed()
	e2e.NoError(t, err)
	creds, err := jwt.FormatUserConfig(sign(jwt.NewUserClaims(userID), account), seed)
	e2e.NoError(t, err)
	w := teamOn(newWorld(t, scripted.Say("In.")), "--hub", hub.ClientURL())
	w.Write("~/hub.creds", string(creds))

	e2e.Contains(t, w.task("list").Want(1).Stderr, "Authorization")
	e2e.Contains(t, w.Run("nodes", "--hub", "nats://ana:secret@127.0.0.1:1").Want(2).Stderr, "cannot hold a password")
	w.node("ada", "--hub-creds", w.Path("~/hub.creds"))
	w.Settings(`{"hub": {"credentials": "~/hub.creds"}}`)
	w.task("wait", w.submit("come in")).Want(0)
}

func TestATaskOutlastsAnOutageOfItsRemote(t *testing.T) {
	t.Parallel()
	w := newTeam(t, scripted.Say("Done."))
	e2e.NoError(t, os.Rename(w.origin, w.origin+".away"))
	node := w.node("ada")
	id := w.submit("go")
	e2e.Eventually(t, "a setback", func() bool { return strings.Contains(node.Stderr(), "postponed: on ada: git") })

	e2e.NoError(t, os.Rename(w.origin+".away", w.origin))

	w.task("wait", id).Want(0)
}

// postponing has two tasks fail at once on ada, so that the second one's fallback
// must wait for the rule's cooldown, in milliseconds. bob is idle.
func postponing(t *testing.T, cooldown string) *team {
	w := newTeam(t)
	w.Write(".verboo/hook-chains.json", strings.Replace(rule(onFailure, `{"type": "spawn_fallback_agent", "promptTemplate": "RECOVER"}`), ": 0", ": "+cooldown, 1))
	w.Commit()
	w.Git("push", "-q", "origin", "main")
	release := w.failUntilRecovered()
	w.node("ada", "--hook-chains", "--concurrency", "2")
	w.submit("apples", "--id", "apples")
	w.submit("pears", "--id", "pears")
	w.Model.WaitRequests(2)
	w.node("bob", "--hook-chains")
	release()
	return w
}

func TestAPostponedTaskGoesOnWhereItsWorkIs(t *testing.T) {
	t.Parallel()
	w := postponing(t, "1500")

	for _, id := range []string{"apples", "pears"} {
		equal(t, "answer", w.task("wait", id).Want(0).Stdout, "Recovered.\n")
		equal(t, "node", w.show(id).Node, "ada")
	}
	equal(t, "requests", len(w.Model.Requests()), 4)
}

func TestCancellingAPostponedTaskRemovesItsWorktree(t *testing.T) {
	t.Parallel()
	w := postponing(t, "3600000")
	e2e.Eventually(t, "one task to wait", func() bool {
		list := w.task("list").Stdout
		return strings.Contains(list, "postponed") && strings.Contains(list, "succeeded") && len(w.checkouts("ada")) == 1
	})

	w.task("cancel", "apples")
	w.task("cancel", "pears")

	e2e.Eventually(t, "the worktree to go", func() bool { return len(w.checkouts("ada")) == 0 })
}

func TestANodeServesSeveralRepositories(t *testing.T) {
	t.Parallel()
	w := newTeam(t)
	other := filepath.Join(filepath.Dir(w.Dir), "café lib.git")
	w.Write("README", "the library\n")
	w.Commit()
	w.Git("clone", "-q", "--bare", ".", other)
	w.Model.Handle(func(r *scripted.Request) scripted.Reply {
		if len(r.Messages) == 1 {
			return scripted.Shell("git remote get-url origin")
		}
		return scripted.Say(r.LastResult().Text)
	})
	repos := map[string]string{w.origin: w.Git("rev-parse", "HEAD~"), other: w.Git("rev-parse", "HEAD")}
	w.node("ada", e2e.Bypass, "--repo", other)

	for _, id := range []string{"one", "two"} {
		for repo, commit := range repos {
			w.submit("where?", "--id", id, "--repo", repo, "--commit", commit)
		}
	}

	for _, id := range []string{"one", "two"} {
		for repo := range repos {
			e2e.Contains(t, w.task("wait", id, "--repo", repo).Want(0).Stdout, repo)
		}
	}
	equal(t, "requests", len(w.Model.Requests()), 8)
}
