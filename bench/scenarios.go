//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"time"
)

// A plan is a scenario written out in one agent's tools.
type plan struct {
	threads       [][]step          // the main conversation, then each subagent's
	before, after map[string]string // files to commit first, and files expected at the end
}

type figure struct {
	name string
	of   func(*outcome) float64
}

type scenario struct {
	name      string
	turns     int
	subagents bool // needs subagents that have a shell
	search    bool // runs in the large tree
	plan      func(t toolset, repo string, turns int) plan
	figures   []figure
}

var (
	wall = figure{"wall (s)", func(o *outcome) float64 { return o.wall.Seconds() }}
	gap  = gapOver("gap (ms)", func(int, int) bool { return true })
	even = func(i, _ int) bool { return i%2 == 0 }
	odd  = func(i, _ int) bool { return i%2 == 1 }
)

var scenarios = []*scenario{
	{name: "start", plan: shellPlan, figures: []figure{
		{"first request (ms)", func(o *outcome) float64 { return ms(o.toFirst) }},
		{"exit (ms)", func(o *outcome) float64 { return ms(o.wall) }},
	}},
	{name: "shell", turns: 100, plan: shellPlan, figures: []figure{gap}},
	{name: "files", turns: 100, plan: filesPlan, figures: []figure{
		gap, gapOver("read gap (ms)", even), gapOver("edit gap (ms)", odd),
	}},
	{name: "long", turns: 300, plan: longPlan, figures: []figure{
		gapOver("last 50 gap (ms)", func(i, n int) bool { return i >= n-50 }), wall,
	}},
	{name: "fanout", turns: 10, subagents: true, plan: fanoutPlan, figures: []figure{wall}},
	{name: "search", turns: 2 * len(needles), search: true, plan: searchPlan, figures: []figure{
		gap, gapOver("grep gap (ms)", even), gapOver("glob gap (ms)", odd),
	}},
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

// gapOver is the median gap of the turns that pick accepts.
func gapOver(name string, pick func(i, n int) bool) figure {
	return figure{name, func(o *outcome) float64 {
		var picked []float64
		for i, g := range o.gaps {
			if pick(i, len(o.gaps)) {
				picked = append(picked, ms(g))
			}
		}
		return median(picked)
	}}
}

func one(c call, want ...string) step { return step{calls: []call{c}, want: want} }

// echoes quotes part of each marker, so that only a shell's output holds it whole.
func echoes(t toolset, first, turns int) []step {
	var steps []step
	for i := first; i < first+turns; i++ {
		steps = append(steps, one(t.shell(fmt.Sprintf("echo marker-'%04d'", i)), fmt.Sprintf("marker-%04d", i)))
	}
	return steps
}

func shellPlan(t toolset, _ string, turns int) plan {
	return plan{threads: [][]step{echoes(t, 0, turns)}}
}

func filesPlan(t toolset, repo string, turns int) plan {
	p := plan{before: map[string]string{}, after: map[string]string{}}
	var steps []step
	for i := range turns / 2 {
		const from, to = "const limit = 100", "const limit = 250"
		name := fmt.Sprintf("pkg%02d/source.go", i)
		path := filepath.Join(repo, name)
		var markers []string
		p.before[name], markers = sourceFile(i, from)
		p.after[name], _ = sourceFile(i, to)
		steps = append(steps, one(t.read(path), markers...), one(t.edit(path, from, to)))
	}
	p.threads = [][]step{steps}
	return p
}

func longPlan(t toolset, _ string, turns int) plan {
	p := plan{before: map[string]string{}}
	var steps []step
	for i := range turns {
		name := fmt.Sprintf("logs/%03d.txt", i)
		var markers []string
		p.before[name], markers = logFile(i)
		steps = append(steps, one(t.shell("cat "+name), markers...))
	}
	p.threads = [][]step{steps}
	return p
}

func fanoutPlan(t toolset, _ string, turns int) plan {
	start := step{poll: t.wait}
	var subagents [][]step
	for n := 1; n <= 8; n++ {
		start.calls = append(start.calls, t.spawn(fmt.Sprintf("worker_%d", n), prompt(n)))
		start.want = append(start.want, finalAnswer(n))
		subagents = append(subagents, echoes(t, n*1000, turns))
	}
	return plan{threads: append([][]step{{start}}, subagents...)}
}

func searchPlan(t toolset, repo string, turns int) plan {
	var steps []step
	for i, n := range needles[:turns/2] {
		var lines, names []string
		for j := range hideouts {
			lines = append(lines, lineMarker(i, j))
			names = append(names, n.fileName(j))
		}
		steps = append(steps, one(t.grep(n.regexp, repo), lines...), one(t.glob("**/"+n.glob), names...))
	}
	return plan{threads: [][]step{steps}}
}
