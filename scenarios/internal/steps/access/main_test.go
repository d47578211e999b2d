package access

import (
	"os"
	"testing"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/silence"
	"github.com/holdfast-etcd/holdfast/scenarios/simworld"
)

func TestMain(m *testing.M) {
	simworld.Main()
	silence.Libraries()
	os.Exit(m.Run())
}
