package files

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/verboo-kernel/verboo/internal/clip"
)

const (
	// listedPlaces is how many places an error names.
	listedPlaces = 5
	maxQuote     = 4000
)

type editInput struct {
	Path       string `json:"file_path"`
	Old        string `json:"old_string"`
	New        string `json:"new_string"`
	ReplaceAll bool   `json:"replace_all,omitempty"`
}

func (in editInput) path() string { return in.Path }

func (in editInput) plan(c *change) ([]udiff.Edit, string, error) {
	accept := c.accept()
	from, to := accept(in.Old), accept(in.New)
	switch {
	case from == "" && c.view == "":
		return writeInput{Content: in.New}.plan(c)
	case from == "":
		return nil, "", errors.New("old_string is empty, but the file is not; give the text to replace")
	case c.file == nil:
		return nil, "", fs.ErrNotExist
	case from == to:
		return nil, "", errors.New("old_string and new_string are the same (line ends follow the file), so there is nothing to change")
	}

	// Places that overlap are as ambiguous as any, but only one of them can be replaced.
	places := occurrences(c.view, from, 1, listedPlaces+1)
	switch {
	case len(places) == 0:
		return nil, "", c.nearMiss(from)
	case in.ReplaceAll:
		places = occurrences(c.view, from, len(from), len(c.view))
	case len(places) > 1:
		return nil, "", fmt.Errorf("old_string is in more than one place (lines %s); add the lines around it, or set replace_all", c.lineList(places))
	}

	var edits []udiff.Edit
	changes := udiff.Lines(from, to) // lines that are only context keep their ends
	for _, at := range places {
		for _, e := range changes {
			edits = append(edits, udiff.Edit{Start: at + e.Start, End: at + e.End, New: e.New})
		}
	}
	if len(places) > 1 {
		return edits, fmt.Sprintf("edited in %d places (lines %s)", len(places), c.lineList(places)), nil
	}
	return edits, "edited at line " + c.lineList(places), nil
}

// occurrences finds up to limit offsets of part that are at least step apart.
func occurrences(text, part string, step, limit int) []int {
	var places []int
	for at := 0; len(places) < limit; at += step {
		next := strings.Index(text[at:], part)
		if next < 0 {
			break
		}
		at += next
		places = append(places, at)
	}
	return places
}

func (d *document) lineList(places []int) string {
	var lines []string
	for i, at := range places {
		if i == listedPlaces {
			lines = append(lines, "…")
			break
		}
		lines = append(lines, strconv.Itoa(d.lineAt(at)))
	}
	return strings.Join(lines, ", ")
}

// nearMiss explains why text is not in the view. It never guesses a place to
// change: in a Makefile or in Python, whitespace is meaning.
func (d *document) nearMiss(text string) error {
	wanted, _ := squeeze(text)
	squeezed, origins := squeeze(d.view)
	var starts []int
	if wanted != "" {
		starts = occurrences(squeezed, wanted, 1, listedPlaces+1)
	}
	if len(starts) == 0 {
		return errors.New("old_string is not in the file; Read it and copy the text exactly, without the line numbers")
	}
	last := int(origins[starts[0]+len(wanted)-1])
	for i, at := range starts {
		starts[i] = int(origins[at])
	}
	if len(starts) > 1 {
		return fmt.Errorf("old_string is not in the file, and more than one place differs from it only in whitespace (lines %s); "+
			"copy the text of one exactly, with the lines around it", d.lineList(starts))
	}
	rest, _, _ := strings.Cut(d.view[last:], "\n")
	exact := d.view[strings.LastIndexByte(d.view[:starts[0]], '\n')+1 : last+len(rest)]
	return fmt.Errorf("old_string differs from the file in whitespace (tabs, spaces or line breaks), so nothing was changed. From line %d, the file has exactly:\n%s",
		d.lineAt(starts[0]), escapeBytes(clip.Cut([]byte(exact), maxQuote)))
}

// squeeze drops whitespace, and tells where each remaining byte was.
func squeeze(text string) (squeezed string, origins []int32) {
	const noBreakSpace = "\u00a0"
	var out []byte
	for i := 0; i < len(text); i++ {
		if strings.HasPrefix(text[i:], noBreakSpace) {
			i += len(noBreakSpace) - 1
		} else if strings.IndexByte(" \t\r\n", text[i]) < 0 {
			out, origins = append(out, text[i]), append(origins, int32(i))
		}
	}
	return string(out), origins
}
