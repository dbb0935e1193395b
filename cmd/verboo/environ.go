package main

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// withheld has the variables that were taken out of the environment.
var withheld = map[string]string{}

// withhold keeps a variable from every child.
func withhold(name string) {
	withheld[name] = getenv(name)
	if os.Getenv(name) != "" {
		blankInitial(name)
	}
	_ = os.Unsetenv(name) // cannot fail on Unix
}

func getenv(name string) string {
	if value, ok := withheld[name]; ok {
		return value
	}
	return os.Getenv(name)
}

// blankInitial overwrites a variable in the environment that this process started
// with, which Linux shows to `ps e` whatever was unset since. Go works on a copy.
func blankInitial(name string) {
	const envStart = 50 - 3 // see proc_pid_stat(5); the third field is the first after the name
	stat, _ := os.ReadFile("/proc/self/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	memory, err := os.OpenFile("/proc/self/mem", os.O_WRONLY, 0)
	if err != nil {
		return // there is no /proc to read it from either
	}
	defer memory.Close()
	if len(fields) <= envStart {
		return
	}
	address, _ := strconv.ParseInt(fields[envStart], 10, 64)
	environ, _ := os.ReadFile("/proc/self/environ")
	for entry := range bytes.SplitSeq(environ, []byte{0}) {
		if value, ok := bytes.CutPrefix(entry, []byte(name+"=")); ok && address > 0 {
			_, _ = memory.WriteAt(bytes.Repeat([]byte("*"), len(value)), address+int64(len(name)+1)) // a hardened kernel may refuse
		}
		address += int64(len(entry) + 1)
	}
}
