package proctable

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"
)

// List returns the processes that this user can see.
func List() ([]Process, error) { return list(func(int) bool { return true }) }

// Members returns the processes of one group, at a fraction of the cost of List.
func Members(group int) ([]Process, error) {
	return list(func(id int) bool {
		found, err := syscall.Getpgid(id)
		return err == nil && found == group
	})
}

func list(wanted func(id int) bool) ([]Process, error) {
	entries, err := os.ReadDir("/proc")
	var all []Process
	for _, entry := range entries {
		id, err := strconv.Atoi(entry.Name())
		if err != nil || !wanted(id) {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // empty if it has just ended
		afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
		p, state := Process{ID: id}, ""
		if _, err := fmt.Sscan(string(afterName), &state, &p.Parent, &p.Group); err == nil && state != "Z" {
			all = append(all, p)
		}
	}
	return all, err
}
