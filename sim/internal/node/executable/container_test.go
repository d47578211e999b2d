package executable

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOutputThatIsInThePipeAtItsDeadlineIsNotLost(t *testing.T) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer w.Close()
	_, err = w.WriteString("last words")
	require.NoError(t, err)
	require.NoError(t, r.SetReadDeadline(time.Unix(1, 0)))
	var got strings.Builder
	copyOutput(&got, r)
	require.Equal(t, "last words", got.String())
}
