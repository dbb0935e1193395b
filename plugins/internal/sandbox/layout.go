package sandbox

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/rules/permission"
)

const (
	// maxClosed bounds the paths that rules close, each of which is a mount.
	maxClosed  = 1000
	maxSurveys = 64
)

// A layout is what one command may do with the file system. It may read whatever
// is not listed. A path stands for all below it, and the longest decides.
type layout struct {
	dir, top                   string // where it starts, and the top of that work tree
	temp                       string // the private temporary folder
	writable, readOnly, hidden []string
	// placeholders are the read-only folders that only stand in for missing ones.
	placeholders []string
}

type survey struct {
	*permission.Survey
	policy events.Policy
}

func (s *Sandbox) layout(dir string, policy events.Policy) (*layout, error) {
	l := &layout{dir: s.resolve(dir), temp: s.temp()}
	survey, err := s.survey(l.dir, policy)
	if err != nil {
		return nil, err
	}
	closed, err := survey.Closed()
	denied := slices.Concat(closed.Unreadable, outermost(closed.Unwritable))
	switch l.top = survey.Top(); {
	case err != nil:
		return nil, err
	case pathname.Within(l.top, s.project.UserHome):
		return nil, fmt.Errorf("%s holds your whole home folder", l.top)
	case withinAny(closed.Unreadable, l.dir):
		return nil, errors.New("a rule denies reading the working folder")
	case len(denied) > maxClosed:
		return nil, fmt.Errorf("deny rules match %d paths, and the most is %d: deny their folders instead", len(denied), maxClosed)
	}

	git := findGit(l.top)
	l.writable = slices.Concat([]string{l.top}, git.writable, policy.Dirs, s.caches)
	for _, dir := range s.settings.Writable {
		l.writable = append(l.writable, s.resolve(dir))
	}
	l.writable = slices.DeleteFunc(l.writable, func(path string) bool { return withinAny(denied, path) || !exists(path) })
	l.readOnly = slices.Concat(git.readOnly, permission.SettingsPaths(l.top), outermost(closed.Unwritable))
	for _, dir := range policy.Dirs {
		other := findGit(dir)
		l.readOnly = slices.Concat(l.readOnly, other.readOnly, permission.SettingsPaths(dir))
	}
	// The others need no protection, and must not be brought into view.
	l.readOnly = slices.DeleteFunc(l.readOnly, func(path string) bool {
		return path != l.top && !withinAny(l.writable, path) || withinAny(closed.Unreadable, path)
	})
	if pathname.Within(l.top, l.dir) && !slices.Contains(l.writable, l.top) {
		l.readOnly = append(l.readOnly, l.top)
	}
	for _, path := range s.hidden {
		l.hidden = append(l.hidden, s.resolve(path))
	}
	l.hidden = append(l.hidden, outermost(closed.Unreadable)...)
	return l, nil
}

// survey returns the same survey while the policy stays, since that remembers
// the folders that it has searched.
func (s *Sandbox) survey(dir string, policy events.Policy) (*permission.Survey, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := dir
	for _, role := range policy.Roles {
		key += "\x00" + role.Name
	}
	if known, ok := s.surveys[key]; ok && reflect.DeepEqual(known.policy, policy) {
		return known.Survey, nil
	}
	judge, err := permission.NewJudge(policy, s.project, nil)
	if err != nil {
		return nil, err
	}
	if len(s.surveys) >= maxSurveys {
		clear(s.surveys)
	}
	s.surveys[key] = survey{judge.Survey(dir), policy}
	return s.surveys[key].Survey, nil
}

// outermost returns the paths that lie below no other.
func outermost(paths []string) (kept []string) {
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if len(kept) > maxClosed || !withinAny(kept, path) {
			kept = append(kept, path)
		}
	}
	return kept
}
