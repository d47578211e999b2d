package manager_test

import (
	"flag"
	"strings"
	"testing"

	"github.com/holdfast-etcd/holdfast/operator/manager"
)

func TestBadFlagsAreNamedBeforeAnythingStarts(t *testing.T) {
	for _, arg := range []string{"--cluster-domain=a b", "--local-volume-root=/", "--local-volume-root=mnt", "--local-volume-root=/a/..", "--poll=0s", "--agent-image=", "--watch-namespace=", "--watch-namespace=a,,b", "--watch-namespace=A"} {
		options, flags := manager.Defaults(), flag.NewFlagSet("", flag.ContinueOnError)
		options.BindFlags(flags)
		if err := flags.Parse([]string{arg}); err != nil {
			t.Fatal(err)
		}
		name, _, _ := strings.Cut(arg, "=")
		if err := manager.Run(t.Context(), nil, options); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s gives the error %v", arg, err)
		}
	}
}
