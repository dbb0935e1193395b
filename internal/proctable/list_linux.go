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

// IDs is the cheapest list. It may include zombies.
func IDs() (ids []int, err error) {
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	return ids, err
}

func list(wanted func(id int) bool) ([]Process, error) {
	ids, err := IDs()
	var all []Process
	for _, id := range ids {
		if !wanted(id) {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(id) + "/stat") // empty if it has just ended
		afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
		p, state := Process{ID: id}, ""
		if _, err := fmt.Sscan(string(afterName), &state, &p.Parent, &p.Group); err == nil && state != "Z" {
			all = append(all, p)
		}
	}
	return all, err
}
