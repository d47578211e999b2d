package etcd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/logutil"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/containerenv"
)

// shutdownTimeout is how long real etcd waits for its clients, or for another member to take over as leader, when it is
// told to stop.
const shutdownTimeout = 7 * time.Second

// run is etcd's main function. It has the released binary's exit codes: 2 for an unknown flag and for a panic, 1 for
// any other failure to start, and 0 after SIGTERM or the member's removal from the etcd cluster.
func run() {
	container, ok := containerenv.Current()
	log, err := logutil.CreateDefaultZapLogger(zap.InfoLevel)
	if !ok || err != nil {
		fmt.Fprintln(os.Stderr, "etcd must run in a container of the simulator:", err)
		os.Exit(1)
	}
	takeVersion(container.Image)
	cfg, err := configure(log, container)
	if code, ok := errors.AsType[exit](err); ok {
		os.Exit(int(code))
	}
	if err != nil {
		log.Warn("failed to verify flags", zap.Error(err))
		os.Exit(1)
	}
	log = cfg.GetLogger()

	member, err := start(cfg, container)
	if err != nil && strings.Contains(err.Error(), "--initial-cluster") {
		log.Warn("failed to start", zap.Error(err))
		os.Exit(1)
	}
	if err != nil {
		log.Fatal("discovery failed", zap.Error(err))
	}

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	select {
	case sig := <-signals:
		log.Info("received signal; shutting down", zap.Stringer("signal", sig))
		shutDown(member, time.Duration(float64(shutdownTimeout)/container.Speed))
	case err := <-member.Err():
		log.Fatal("listener failed", zap.Error(err))
	case <-member.Server.StopNotify():
	}
}

func configure(log *zap.Logger, container containerenv.Config) (*embed.Config, error) {
	log.Info("Running: ", zap.Strings("args", os.Args))
	cfg, fromFile, err := parse(log, os.Args[1:])
	if err != nil {
		return nil, err
	}
	// Validate the heartbeat and election timeout as the user gave them, before they are scaled to the simulator's
	// speed.
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	cfg.SetupGlobalLoggers()
	if cfg.WarningUnaryRequestDuration == 0 {
		cfg.WarningUnaryRequestDuration = embed.DefaultWarningUnaryRequestDuration
	}
	if cfg.Dir == "" {
		cfg.Dir = cfg.Name + ".etcd"
		log.Warn("'data-dir' was empty; using default", zap.String("data-dir", cfg.Dir))
	}
	accelerate(cfg, container.Speed)
	// Where nothing unsynced can be lost, a sync would only wait for the host's disk.
	cfg.UnsafeNoFsync = cfg.UnsafeNoFsync || !container.PowerCuts
	return cfg, confine(cfg, fromFile, container)
}

func start(cfg *embed.Config, container containerenv.Config) (*embed.Etcd, error) {
	message := "Initialize and start etcd server"
	if _, err := os.Stat(filepath.Join(cfg.Dir, "member")); err == nil {
		message = "server has already been initialized"
	}
	cfg.GetLogger().Info(message, zap.String("data-dir", cfg.Dir))
	for _, listen := range slices.Concat(cfg.ListenPeerUrls, cfg.ListenClientUrls, cfg.ListenClientHttpUrls) {
		starting, err := container.Dial(context.Background(), net.JoinHostPort(containerenv.StartingHost, listen.Port()))
		if err != nil {
			return nil, err
		}
		defer starting.Close()
	}
	return embed.StartEtcd(cfg)
}

// shutDown closes the etcd member, which first tries to transfer its leadership. It stops waiting at the timeout, or
// once etcd has had no leader for half an election timeout, since no member is then left to take over.
func shutDown(member *embed.Etcd, timeout time.Duration) {
	closed := make(chan struct{})
	go func() {
		member.Close()
		close(closed)
	}()
	ticker := time.NewTicker(time.Duration(member.Config().TickMs) * time.Millisecond)
	defer ticker.Stop()
	deadline := time.After(timeout)
	for leaderless := 0; ; {
		select {
		case <-closed:
			return
		case <-deadline:
		case <-ticker.C:
			if member.Server.Lead() == 0 {
				leaderless++
			}
			if leaderless < member.Server.Cfg.ElectionTicks/2 {
				continue
			}
		}
		member.Server.HardStop()
		return
	}
}
