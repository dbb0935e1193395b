package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// An action is a command's work. It may change the record.
type action func(d *lockedSession, ctx context.Context, r *record, argument string) (events.CommandResult, error)

var errUsage = errors.New("usage")

func (p *plugin) command(name, hint, description string, act action) sdk.Command {
	run := func(ctx context.Context, host *sdk.Host, call events.CommandCall) (result events.CommandResult, err error) {
		d := p.lock(host, call.Scope)
		defer d.Unlock()
		agents, err := host.List(ctx, d.main)
		if err != nil {
			return result, err
		}
		if slices.ContainsFunc(agents, func(a events.Agent) bool { return a.Running }) {
			return result, events.Errorf(events.CodeConflict, "/%s must wait for the turn to end; Esc stops it", name)
		}
		d.report(ctx, d.finish(ctx))
		err = d.update(func(r *record) (err error) {
			result, err = act(d, ctx, r, strings.TrimSpace(call.Text))
			return err
		})
		if errors.Is(err, errUsage) {
			err = events.Errorf(events.CodeInvalid, "%s", strings.TrimSpace("usage: /"+name+" "+hint))
		}
		return result, err
	}
	return sdk.Command{Command: events.Command{Name: name, Hint: hint, Description: description, Slash: true}, Run: run}
}

func (d *lockedSession) undo(ctx context.Context, r *record, argument string) (events.CommandResult, error) {
	if argument != "" && argument != "all" {
		return events.CommandResult{}, errUsage
	}
	if len(r.Turns) == 0 {
		return events.CommandResult{Output: "There is nothing to undo."}, nil
	}
	o := d.takeBack(r, 1, argument == "all")
	d.tellModel(ctx, "The user took back your changes to these files, which are now as they were before", o.made)
	return o.result("Took back"), nil
}

// takeBack undoes the record's last n turns.
func (d *lockedSession) takeBack(r *record, n int, foreignToo bool) (o outcome) {
	turns := slices.Clone(r.Turns[len(r.Turns)-n:])
	root, changes := joined(turns)
	for i, c := range changes {
		c.Foreign = c.Foreign && !foreignToo
		changes[i] = c.reversed()
	}
	o.made, o.conflicts = d.store.apply(root, d.cwd, changes)
	o.failures = failures(turns)
	r.Turns, r.Undone = r.Turns[:len(r.Turns)-n], append(r.Undone, undone{Turns: turns, Made: o.made})
	return o
}

// joined returns the turns' changes as one list, for the work tree of the last.
func joined(turns []turn) (root string, changes []change) {
	var lists [][]change
	for _, t := range turns {
		if t.Root != root && t.Root != "" {
			root, lists = t.Root, nil
		}
		lists = append(lists, t.Changes)
	}
	return root, compose(lists...)
}

func failures(turns []turn) (lines []string) {
	for _, t := range turns {
		if t.Failure != "" {
			lines = append(lines, "A turn's changes are not known, since its snapshot failed: "+t.Failure)
		}
	}
	return slices.Compact(lines)
}

func (d *lockedSession) redo(ctx context.Context, r *record, argument string) (events.CommandResult, error) {
	if argument != "" {
		return events.CommandResult{}, errUsage
	}
	if len(r.Undone) == 0 {
		return events.CommandResult{Output: "There is nothing to redo."}, nil
	}
	last := r.Undone[len(r.Undone)-1]
	r.Undone, r.Turns = r.Undone[:len(r.Undone)-1], append(r.Turns, last.Turns...)
	var changes []change
	for _, c := range last.Made {
		changes = append(changes, c.reversed())
	}
	var o outcome
	root, _ := joined(last.Turns)
	o.made, o.conflicts = d.store.apply(root, d.cwd, changes)
	if last.History != nil {
		err := d.restoreHistory(ctx, r, *last.History)
		if err == nil {
			o.preface = "The conversation is back."
			return o.result("Returned"), nil
		}
		o.failures = []string{"The conversation stays as it is: " + err.Error()}
	}
	d.tellModel(ctx, "The user brought back the changes to these files that were taken back", o.made)
	return o.result("Returned"), nil
}

func (d *lockedSession) diff(_ context.Context, r *record, argument string) (events.CommandResult, error) {
	n, err := strconv.Atoi(argument)
	if argument == "" {
		n = 1
	} else if err != nil || n < 1 {
		return events.CommandResult{}, errUsage
	}
	turns := r.Turns[max(0, len(r.Turns)-n):]
	root, changes := joined(turns)
	text := strings.Join(append(failures(turns), d.store.diff(root, changes)), "\n")
	if text = strings.TrimSuffix(text, "\n"); text == "" {
		text = "There are no changes to show."
	}
	return events.CommandResult{Output: text}, nil
}

// tellModel leaves word for the next turn, which would otherwise build on files
// that are no longer there.
func (d *lockedSession) tellModel(ctx context.Context, what string, made []change) {
	const most = 30
	var names []string
	for _, c := range made[:min(most, len(made))] {
		names = append(names, printable(c.Name))
	}
	if len(made) > most {
		names = append(names, "and "+prose.Count(len(made)-most, "other"))
	}
	if len(made) == 0 {
		return
	}
	d.queueNote(ctx, fmt.Sprintf("%s: %s.", what, strings.Join(names, ", ")))
}

func (d *lockedSession) queueNote(ctx context.Context, text string) {
	if _, err := d.host.Send(ctx, events.SendRequest{Ref: d.main, Text: text, Quiet: true}); err != nil {
		d.host.Show(ctx, d.main, events.SlotNotice, "The model could not be told that its files have changed: "+err.Error())
	}
}
