package memory

import (
	"slices"
	"strings"
)

// The index has at most this many lines and bytes. Its last line may point to the archive.
const (
	maxLines    = 200
	maxBytes    = 25_000
	archiveLine = "- [index_archive](" + archiveFile + "): older hand-written lines of this index"
)

// A layout is a new index.
type layout struct {
	ledger
	text string
	// archived are the hand-written lines that it no longer has.
	archived []string
}

// A row is a line of the index. A generated one has its note's file.
type row struct {
	text, file string
	kept       bool
}

// layOut makes the index that follows old, given the notes, newest first, and the
// file that was just saved or forgotten. Lines keep their places. When not all
// fit, the newest notes are sure of half the room, hand-written lines come next,
// from the last one up, and older notes get the rest.
func layOut(old string, was ledger, notes []*note, changed string) layout {
	l := layout{ledger: ledger{Lines: map[string]string{}}}
	rows, hasArchive := l.parse(old, was, notes, changed), false
	var written, generated []*row
	byFile, linked := map[string]*row{}, map[string]bool{}
	for _, r := range rows {
		if r.file != "" {
			byFile[r.file] = r
		} else {
			written, linked[linkOf(r.text)] = append(written, r), true
		}
	}
	var added []*row
	for _, n := range notes {
		r := byFile[n.file]
		_, wasListed := was.Lines[n.file]
		switch {
		case n.file == archiveFile:
			hasArchive = true
			continue
		case r == nil && linked[n.file]:
			continue
		case r == nil && n.file != changed && old != "" && (wasListed || slices.Contains(was.Unlisted, n.file)):
			l.Unlisted = append(l.Unlisted, n.file)
			continue
		case r == nil:
			r = &row{file: n.file}
			added = append(added, r)
		}
		r.text, generated = n.line(), append(generated, r)
	}
	slices.Reverse(added)
	slices.Reverse(written)

	var used room
	rows = append(rows, added...)
	if hasArchive || len(l.archived) > 0 || !fits(written, generated) {
		used = room{1, len(archiveLine) + 1}
	}
	used.fill(generated, room{maxLines / 2, maxBytes / 2})
	used.fill(written, room{maxLines, maxBytes})
	used.fill(generated, room{maxLines, maxBytes})

	var text strings.Builder
	for _, r := range rows {
		switch {
		case r.kept && r.file != "":
			l.Lines[r.file] = r.text
			fallthrough
		case r.kept:
			text.WriteString(r.text + "\n")
		case r.file == "" && strings.TrimSpace(r.text) != "":
			l.archived = append(l.archived, r.text)
		}
	}
	if hasArchive || len(l.archived) > 0 {
		text.WriteString(archiveLine + "\n")
	}
	l.text = text.String()
	return l
}

// parse tells generated lines from hand-written ones. A hand-written line about
// the changed note is out of date, and goes to the archive.
func (l *layout) parse(old string, was ledger, notes []*note, changed string) (rows []*row) {
	files := map[string]string{}
	for file, line := range was.Lines {
		files[line] = file
	}
	for _, n := range notes {
		files[n.line()] = n.file
	}
	for line := range strings.Lines(old) {
		line = strings.TrimSuffix(line, "\n")
		switch file := files[strings.TrimSpace(line)]; {
		case strings.TrimSpace(line) == archiveLine:
		case file == "" && changed != "" && linkOf(line) == changed:
			l.archived = append(l.archived, "Out of date: "+line)
		default:
			rows = append(rows, &row{text: line, file: file})
		}
	}
	return rows
}

// linkOf returns the target of a line's first Markdown link.
func linkOf(line string) string {
	_, target, _ := strings.Cut(line, "](")
	target, _, _ = strings.Cut(target, ")")
	return strings.TrimPrefix(target, "./")
}

// room is an amount of the index.
type room struct{ lines, bytes int }

// fill keeps more rows, in order, as far as they stay within limit.
func (used *room) fill(rows []*row, limit room) {
	for _, r := range rows {
		if !r.kept && used.lines < limit.lines && used.bytes+len(r.text) < limit.bytes {
			r.kept, *used = true, room{used.lines + 1, used.bytes + len(r.text) + 1}
		}
	}
}

func fits(written, generated []*row) bool {
	bytes := 0
	for _, r := range slices.Concat(written, generated) {
		bytes += len(r.text) + 1
	}
	return len(written)+len(generated) <= maxLines && bytes <= maxBytes
}
