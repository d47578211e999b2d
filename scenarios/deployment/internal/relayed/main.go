// Command relayed is holdfast-operator, except that it connects to pods through a relay at the Unix socket $RELAY. It
// links none of the simulator's code, so its memory use is that of the real operator.
//
// For each connection it sends the relay an address and a newline, and receives one byte once the relay has connected.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"

	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/holdfast-etcd/holdfast/operator/manager"
)

func main() {
	options := manager.Defaults()
	options.BindFlags(flag.CommandLine)
	flag.Parse()
	options.Dial, options.Log = dial, zap.New()
	log.SetLogger(options.Log)
	klog.SetLogger(options.Log)
	if err := manager.Run(signals.SetupSignalHandler(), config.GetConfigOrDie(), options); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func dial(ctx context.Context, _, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", os.Getenv("RELAY"))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err = fmt.Fprintln(conn, address); err == nil {
		_, err = conn.Read(make([]byte, 1))
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}
