package proctable

import "golang.org/x/sys/unix"

const zombie = 5 // SZOMB in sys/proc.h

// List returns the processes that this user can see.
func List() ([]Process, error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	var all []Process
	for _, info := range infos {
		if info.Proc.P_stat != zombie {
			all = append(all, Process{ID: int(info.Proc.P_pid), Parent: int(info.Eproc.Ppid), Group: int(info.Eproc.Pgid)})
		}
	}
	return all, err
}
