package measure

import (
	"context"
	"net"
	"net/url"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Root returns the path of the repository's root directory.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "../../../..")
}

// Stock returns the path of one of etcd's own programs, or of age, built at the version that the tools module pins.
// It does not use go tool, which ignores compiler flags in GOFLAGS and so would not share the build cache.
func Stock(t testing.TB, program string) string {
	t.Helper()
	packages := map[string]string{"etcdctl": "go.etcd.io/etcd/etcdctl/v3", "etcdutl": "go.etcd.io/etcd/etcdutl/v3", "age": "filippo.io/age/cmd/age"}
	binary := filepath.Join(t.TempDir(), program)
	Run(t, "go", "-C", filepath.Join(Root(), "tools"), "build", "-ldflags=-s -w", "-o", binary, packages[program])
	return binary
}

// Run gives the output of a program that must succeed.
func Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &complaints)
	}
	return string(output)
}

// Etcd runs one unmodified etcd member on loopback until the test ends, on the data in dir if there is any, and returns
// a client for it.
func Etcd(t testing.TB, dir string) *clientv3.Client {
	t.Helper()
	return connect(t, start(t, plainConfig(dir)))
}

// TwoOfThree runs two members of a new three-member etcd cluster, and returns a client once the leader has set the
// cluster version without the third. The peers use Unix sockets in the working directory, so it changes to a temp dir.
func TwoOfThree(t testing.TB) *clientv3.Client {
	t.Helper()
	t.Chdir(t.TempDir())
	var server *embed.Etcd
	for _, name := range []string{"a", "b"} {
		config, peer := plainConfig(t.TempDir()), []url.URL{{Scheme: "unix", Host: name + ":0"}}
		config.Name, config.InitialCluster = name, "a=unix://a:0,b=unix://b:0,c=unix://c:0"
		config.ListenPeerUrls, config.AdvertisePeerUrls = peer, peer
		server = start(t, config)
	}
	err := wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		return server.Server.ClusterVersion() != nil, nil
	})
	if err != nil {
		t.Fatalf("waiting for a cluster version: %v", err)
	}
	return connect(t, server)
}

func plainConfig(dir string) *embed.Config {
	config := embed.NewConfig()
	config.Dir, config.QuotaBackendBytes, config.UnsafeNoFsync, config.EnableGRPCGateway = dir, 4<<30, true, false
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	anyPort := []url.URL{{Scheme: "http", Host: net.JoinHostPort("127.0.0.1", "0")}}
	config.ListenClientUrls, config.ListenPeerUrls = anyPort, anyPort
	return config
}

func start(t testing.TB, config *embed.Config) *embed.Etcd {
	t.Helper()
	server, err := embed.StartEtcd(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func connect(t testing.TB, server *embed.Etcd) *clientv3.Client {
	t.Helper()
	<-server.Server.ReadyNotify()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{"http://" + server.Clients[0].Addr().String()}, Logger: zap.NewNop()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client
}
