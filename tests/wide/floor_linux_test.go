package wide

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// BenchmarkFloor only opens and reads the files that the race searches.
func BenchmarkFloor(b *testing.B) {
	check := func(err error) {
		if err != nil {
			b.Error(err)
		}
	}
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
}
