package measure

import "github.com/prometheus/procfs"

// PeakMB is the most that a running process ever had resident, with the program's own code. It needs Linux.
func PeakMB(pid int) (float64, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	status, err := process.NewStatus()
	return float64(status.VmHWM) / 1e6, err
}
