package snapshot

import "fmt"

// Bytes writes a size in the units of a claim, with one decimal.
func Bytes(n int64) string {
	size, units := float64(n)/1024, []string{"Ki", "Mi", "Gi", "Ti"}
	for ; size >= 1024 && len(units) > 1; units = units[1:] {
		size /= 1024
	}
	return fmt.Sprintf("%.1f%s", size, units[0])
}
