package wide

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// BenchmarkFloor does only the system calls that a step needs, with no verboo.
func BenchmarkFloor(b *testing.B) {
	check := func(err error) {
		if err != nil {
			b.Error(err)
		}
	}
	b.Run("run bash", func(b *testing.B) {
		for b.Loop() {
			_, err := exec.Command("bash", "--norc", "-c", "echo hello").Output()
			check(err)
		}
	})
	b.Run("sync a journal and replace a file", func(b *testing.B) {
		dir, content := b.TempDir(), make([]byte, 8<<10)
		journal, err := os.Create(filepath.Join(dir, "journal"))
		check(err)
		defer journal.Close()
		for b.Loop() {
			_, err := journal.Write(content)
			check(err)
			check(journal.Sync())
			check(os.WriteFile(filepath.Join(dir, "draft"), content, 0o600))
			check(os.Rename(filepath.Join(dir, "draft"), filepath.Join(dir, "file")))
		}
	})
	b.Run("read Go's source", func(b *testing.B) {
		var paths []string
		root, err := exec.Command("go", "env", "GOROOT").Output()
		check(err)
		check(filepath.WalkDir(strings.TrimSpace(string(root))+"/src", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				paths = append(paths, path)
			}
			return err
		}))
		for b.Loop() {
			var readers sync.WaitGroup
			for first := range runtime.NumCPU() {
				readers.Go(func() {
					buffer := make([]byte, 64<<10)
					for i := first; i < len(paths); i += runtime.NumCPU() {
						fd, err := syscall.Open(paths[i], syscall.O_RDONLY, 0)
						for n := 1; n > 0 && err == nil; {
							n, err = syscall.Read(fd, buffer)
						}
						check(err)
						check(syscall.Close(fd))
					}
				})
			}
			readers.Wait()
		}
	})
}
