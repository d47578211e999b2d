package testbed

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestErrorsAreCountedWhateverTheLogger(t *testing.T) {
	log := "T " + strings.Join([]string{
		`I0102 03:04:05.000000 1 a.go:1] "retrying" err="only information"`,
		"2026-01-02T03:04:05Z\tERROR\tonce",
		"2026-01-02T03:04:05Z\tERROR\tReconciler error\t" + `{"id": "a1", "error": "dial 10.0.0.1:80: \"refused\""}`,
		`{"level":"error","ts":1,"error":"dial 10.0.0.2:80: \"refused\""}`,
		`E0102 03:04:05.000000 1 a.go:1] "Reconciler error" err="dial 10.0.0.3:80: \"refused\""`,
		`level=ERROR msg=failed err="dial 10.0.0.4:80: \"refused\""`,
		`level=error msg=failed error="the object has been modified"`,
	}, "\nT ")
	require.Equal(t, []string{`  4 × dial 10.0.0.4:80: \"refused\"`}, frequentErrors(log, 2))
	require.Len(t, frequentErrors(log, 1), 2)
}
