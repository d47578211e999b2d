// Package containerenv is the simulator as a container's process sees it: the configuration that the runtime puts in
// its environment, and the services of the network's proxy.
package containerenv

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const configEnv = "SIM_CONTAINER"

// These addresses are services of the proxy itself. A container reaches them by dialling them through the proxy.
const (
	// DNSAddress serves DNS over TCP.
	DNSAddress = "dns.sim.invalid:53"
	// PortHost, dialled with a port of the pod, responds with the loopback address on which to listen for that port.
	PortHost = "port.sim.invalid"
	// StartingHost is dialled by a program that is about to start, with a port on which it will listen on loopback. The dial
	// blocks while a test delays the pod with HoldStart. That port then refuses connections until the program closes this
	// connection.
	StartingHost = "starting.sim.invalid"
)

// Config is what a container's process knows about its container.
type Config struct {
	// Mounts maps absolute paths of the container, "/" among them, to the host's.
	Mounts map[string]string
	// Proxy is the address of the simulated network's proxy, and Token is the user name that identifies the pod to it.
	Proxy, Token string
	Speed        float64
	// Image is the container's, as its spec names it.
	Image string
	// PowerCuts is true if the simulator answers syncs itself, and a power cut loses what was not synced.
	PowerCuts bool
}

// Env returns the environment variables that pass c to a container's process, and that send its HTTP and gRPC clients
// through the proxy.
func (c Config) Env() []string {
	encoded, _ := json.Marshal(c) // Strings and a finite number always encode.
	socks, connect := "socks5://"+c.Token+":x@"+c.Proxy, "http://"+c.Token+":x@"+c.Proxy
	return []string{
		configEnv + "=" + string(encoded),
		"HTTP_PROXY=" + socks, "http_proxy=" + socks,
		"HTTPS_PROXY=" + connect, "https_proxy=" + connect, // gRPC speaks only CONNECT.
		"NO_PROXY=", "no_proxy=",
	}
}

// Current returns the configuration of this process. It reports false if the process is not in a container.
func Current() (Config, bool) {
	var c Config
	return c, json.Unmarshal([]byte(os.Getenv(configEnv)), &c) == nil
}

// Path returns where an absolute path of the container is on the host.
func (c Config) Path(name string) string {
	name = path.Clean("/" + name)
	if name == os.DevNull || name == "/dev/stdout" || name == "/dev/stderr" {
		return name
	}
	for mount := name; ; mount = path.Dir(mount) {
		if host, ok := c.Mounts[mount]; ok || mount == "/" {
			return filepath.Join(host, strings.TrimPrefix(name, mount))
		}
	}
}

// Resolver returns a DNS resolver that asks the simulator, and never the host.
func (c Config) Resolver() *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return c.Dial(ctx, DNSAddress)
	}}
}

// ListenAddress returns the loopback address that stands for a port of the pod.
func (c Config) ListenAddress(port string) (string, error) {
	conn, err := c.Dial(context.Background(), net.JoinHostPort(PortHost, port))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	address, err := io.ReadAll(conn)
	return string(address), err
}

// Dial connects to an address on the simulated network, through the proxy.
func (c Config) Dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.Proxy)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := c.connect(conn, address); err != nil {
		conn.Close()
		return nil, fmt.Errorf("dial tcp %s: %w", address, err)
	}
	return conn, nil
}

func (c Config) connect(conn net.Conn, address string) error {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	req.SetBasicAuth(c.Token, "x")
	req.Header = http.Header{"Proxy-Authorization": req.Header["Authorization"]}
	if err := req.Write(conn); err != nil {
		return err
	}
	resp, err := http.ReadResponse(bufio.NewReader(byteReader{conn}), req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		_, cause, _ := strings.Cut(resp.Status, " ")
		return errors.New(cause)
	}
	return nil
}

// byteReader reads one byte at a time, so that a buffered reader stops at the end of the proxy's response and does not
// consume data from the destination.
type byteReader struct{ io.Reader }

func (r byteReader) Read(p []byte) (int, error) { return r.Reader.Read(p[:1]) }
