// Package bytesize writes sizes for people to read.
package bytesize

import "fmt"

// Format writes a number of bytes in the binary units that PVCs use, with one decimal, as in "1.5Gi".
func Format(n int64) string {
	size, units := float64(n)/1024, []string{"Ki", "Mi", "Gi", "Ti"}
	for ; size >= 1024 && len(units) > 1; units = units[1:] {
		size /= 1024
	}
	return fmt.Sprintf("%.1f%s", size, units[0])
}
