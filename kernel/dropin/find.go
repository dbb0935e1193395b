// Package dropin finds plugins that are files, and learns what they offer
// without starting them each time.
package dropin

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/verboo-kernel/verboo/events"
)

// ProjectDir holds a project's plugins, below its root.
const ProjectDir = ".verboo/plugins"

// A File may be a plugin.
type File struct {
	// Name is the file's, less its extension. It is known without running the
	// file, so that settings can switch off a plugin that must never start.
	Name string
	Path string
}

// At returns the file at an absolute path.
func At(path string) File {
	name := filepath.Base(path)
	return File{Name: strings.Join(strings.Fields(strings.TrimSuffix(name, filepath.Ext(name))), "-"), Path: path}
}

// In lists the files of a folder that are meant to be run: executables, and
// programs that lack only the permission. A plugin's data may lie beside it.
func In(dir string) (files []File, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") {
			continue
		}
		f := At(filepath.Join(dir, name))
		info, err := os.Stat(f.Path)
		if err != nil || info.Mode().IsRegular() && (info.Mode()&0o111 != 0 || isProgram(f.start())) {
			files = append(files, f)
		}
	}
	return files, err
}

const byteOrderMark = "\uFEFF"

// start returns the first bytes of the file, if it can be read.
func (f File) start() []byte {
	file, err := os.Open(f.Path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start := make([]byte, 256)
	n, _ := file.Read(start)
	return start[:n]
}

func isProgram(start []byte) bool {
	for _, magic := range []string{"#!", byteOrderMark + "#!", "\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"} {
		if bytes.HasPrefix(start, []byte(magic)) {
			return true
		}
	}
	return false
}

// inspect finds the faults for which the system's own error would mislead.
func (f File) inspect() error {
	info, err := os.Stat(f.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("there is no such file, or it is a link to nothing")
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a file")
	case !events.IsName(f.Name) || strings.HasPrefix(f.Name, "_"):
		return fmt.Errorf("its name, %q, must be up to 64 ASCII letters, digits, - and _, and not start with _: rename the file", f.Name)
	case info.Mode()&0o111 == 0:
		return errors.New("it is not executable: use chmod +x")
	}
	start := f.start()
	line, _, _ := bytes.Cut(start, []byte("\n"))
	switch {
	case bytes.HasPrefix(line, []byte(byteOrderMark)), bytes.HasPrefix(line, []byte("#!")) && bytes.HasSuffix(line, []byte("\r")):
		return errors.New("the system cannot read its #! line: save it with LF line ends and no byte order mark")
	case start != nil && !isProgram(start):
		return errors.New("it is no program for this system, and does not start with #! as a script does")
	}
	if words := strings.Fields(strings.TrimPrefix(string(line), "#!")); bytes.HasPrefix(line, []byte("#!")) && len(words) > 0 && stamp(words[0]) == "" {
		return fmt.Errorf("its #! line names %q, which does not exist", words[0])
	}
	return nil
}
