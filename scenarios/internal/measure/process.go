package measure

import "github.com/prometheus/procfs"

// PeakMB returns the peak resident memory of a running process, in megabytes, including the program's own code. It needs
// Linux.
func PeakMB(pid int) (float64, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	status, err := process.NewStatus()
	return float64(status.VmHWM) / 1e6, err
}
