package tests

import (
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func readExample(w *e2e.World, path string) string {
	return w.Read(filepath.Join(e2e.Root(w.T), "examples", path))
}

// bodyAt returns "" for anything but 200.
func bodyAt(address string) string {
	response, err := http.Get(address)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return ""
	}
	return string(body)
}

func checkWithPromtool(w *e2e.World, metrics string) {
	check := w.Command(e2e.Need(w.T, "promtool"), "check", "metrics")
	check.Stdin = strings.NewReader(metrics)
	w.Launch(check).Wait().Want(0)
}

func TestPrometheusScrapesARun(t *testing.T) {
	t.Parallel()
	prometheus := e2e.Need(t, "prometheus")
	w := e2e.New(t, scripted.Shell("true", "false"), scripted.GiveUp("no luck"), scripted.Never())
	w.Write(".verboo/hook-chains.json", readExample(w, "rules/recover.json"))
	run := w.Start("run", "-p", "go", e2e.Bypass, "--hook-chains", "--metrics-addr", "127.0.0.1:0")
	w.Model.WaitRequests(3)
	var target string
	e2e.Eventually(t, "the address", func() bool {
		target = regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(run.Stderr())
		return target != ""
	})
	e2e.Contains(t, bodyAt("http://"+target+"/healthz"), "ok")

	w.Write("~/alerts.yml", readExample(w, "monitoring/alerts.yml"))
	w.Write("~/prometheus.yml", strings.NewReplacer("127.0.0.1:9464", target, "15s", "1s").Replace(readExample(w, "monitoring/prometheus.yml")))
	address := e2e.ReserveAddress(t)
	w.Launch(w.Command(prometheus, "--config.file", w.Path("~/prometheus.yml"), "--storage.tsdb.path", w.Path("~/data"), "--web.listen-address", address))
	query := func(expression string) string {
		return bodyAt("http://" + address + "/api/v1/query?query=" + url.QueryEscape(expression))
	}
	for _, series := range []string{
		`up`, `verboo_tool_calls_total{tool="Bash",outcome="success"}`, `verboo_tool_calls_total{tool="Bash",outcome="failed"}`,
		`verboo_tasks_total{outcome="failed"}`, `verboo_agents_running`, `verboo_rule_decisions_total{reason="fired"}`,
		`verboo_plugin_up{plugin="hookchain"}`,
	} {
		e2e.Eventually(t, series, func() bool { return strings.Contains(query(series+" == 1"), `"value"`) })
	}
	panels := regexp.MustCompile(`"expr": "(.*?[^\\])"`).FindAllStringSubmatch(readExample(w, "monitoring/dashboard.json"), -1)
	if len(panels) == 0 {
		t.Error("the dashboard has no queries")
	}
	variables := strings.NewReplacer(`\"`, `"`, "$instance", ".*", "$__range", "1h", "$__rate_interval", "1m")
	for _, panel := range panels {
		if query(variables.Replace(panel[1])) == "" {
			t.Errorf("Prometheus refuses %s", panel[1])
		}
	}
	checkWithPromtool(w, bodyAt("http://"+target+"/metrics"))
}

func TestPromtoolAcceptsTheAlerts(t *testing.T) {
	t.Parallel()
	w, promtool := e2e.New(t), e2e.Need(t, "promtool")
	dir := filepath.Join(e2e.Root(t), "examples/monitoring")
	w.Launch(w.Command(promtool, "check", "config", dir+"/prometheus.yml")).Wait().Want(0)
	w.Launch(w.Command(promtool, "test", "rules", dir+"/alerts_test.yml")).Wait().Want(0)
}

func TestTheMetricsFileHasTheTotalsOfAFailedRunAndNoUserText(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Call("PrivateName", nil), scripted.GiveUp("PrivateReason"))
	w.Headless("PrivatePrompt", "--metrics-file", "out/verboo.prom").Want(1)
	text := w.Read("out/verboo.prom")
	e2e.Contains(t, text, `verboo_tool_calls_total{outcome="refused",tool="other"} 1`, `verboo_tasks_total{agent="main",outcome="failed"} 1`,
		"verboo_tokens_total{", "verboo_cost_usd_total{", "verboo_model_first_token_seconds_count{")
	if strings.Contains(text, "Private") {
		t.Errorf("user text in:\n%s", text)
	}
	checkWithPromtool(w, text)
}

func TestBadMetricsFlagsStopARunBeforeItSpends(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	e2e.Contains(t, w.Headless("go", "--metrics-addr", "9464").Want(2).Stderr, "HOST:PORT")
	e2e.Contains(t, w.Headless("go", "--metrics-addr", strings.TrimPrefix(w.Model.URL, "http://")).Want(2).Stderr, "in use")
	e2e.Contains(t, w.Headless("go", "--metrics-file", ".git").Want(2).Stderr, "not a regular file")
}
