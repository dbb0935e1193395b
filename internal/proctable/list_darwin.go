package proctable

import "golang.org/x/sys/unix"

const zombie = 5 // SZOMB in sys/proc.h

// List returns the processes that this user can see.
func List() ([]Process, error) { return list("kern.proc.all") }

// Members returns the processes of one group, at a fraction of the cost of List.
func Members(group int) ([]Process, error) { return list("kern.proc.pgrp", group) }

// IDs returns the ids of the processes in List, but for the system's own 0.
func IDs() (ids []int, err error) {
	all, err := List()
	for _, p := range all {
		if p.ID > 0 {
			ids = append(ids, p.ID)
		}
	}
	return ids, err
}

func list(name string, args ...int) ([]Process, error) {
	infos, err := unix.SysctlKinfoProcSlice(name, args...)
	var all []Process
	for _, info := range infos {
		if info.Proc.P_stat != zombie {
			all = append(all, Process{ID: int(info.Proc.P_pid), Parent: int(info.Eproc.Ppid), Group: int(info.Eproc.Pgid)})
		}
	}
	return all, err
}
