// Package testprogram is the program that tests run in containers: as a
// sim.Program on the simulator, and from an image on a real cluster.
//
// Each argument is a step. After the last, the program idles until SIGTERM.
//
//	exit=N            exit with status N
//	say=TEXT          print a line
//	env=NAME          print NAME=value
//	ignore-term       outlast SIGTERM
//	write=FILE,TEXT   replace a file
//	append=FILE,TEXT  add a line to a file
//	fill=FILE,N       write N bytes to a file
//	sync=FILE         sync a file or a folder
//	show=FILE         print a file
//	list=DIR          print the names in a folder, on one line
//	expect=FILE,TEXT  fail unless the file holds the text
//	await=FILE        wait until a file exists
//	fail-once=FILE    create the file and fail, unless it exists
//	watch=FILE        from now on, print the file whenever it changes
//	resolve=NAME      from now on, print the name's addresses whenever they change
//	get=URL           print the body of the first 200 answer
//	try=URL           print "reached", or why one request has failed
//	serve=ADDRESS     from now on, answer HTTP with the pod's name and the path, or at /peer with the client's address
//	warn=TEXT         print a line to standard error
//	echo              copy standard input to standard output, until it ends
//	mode=FILE         print a file's permissions
//	srv=NAME          print the targets and ports of the first SRV answer
//	whoami=DIR        print the user that the API server takes the service account in DIR for
//	webhook=ADDRESS   from now on, serve the webhooks of webhook.go
package testprogram

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const pollPeriod = 20 * time.Millisecond

var ignoreTerm atomic.Bool

// Main runs the steps in os.Args. A step that fails makes the process exit with status 1.
func Main() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	go func() {
		for _, arg := range os.Args[1:] {
			name, value, _ := strings.Cut(arg, "=")
			if err := step(name, value); err != nil {
				fmt.Printf("%s: %v\n", name, err)
				os.Exit(1)
			}
		}
	}()
	for range signals {
		if fmt.Println("terminated"); !ignoreTerm.Load() {
			return
		}
	}
}

func step(name, value string) error {
	file, text, _ := strings.Cut(value, ",")
	switch name {
	case "exit":
		code, err := strconv.Atoi(value)
		if err == nil {
			os.Exit(code)
		}
		return err
	case "say":
		fmt.Println(value)
	case "env":
		fmt.Printf("%s=%s\n", value, os.Getenv(value))
	case "ignore-term":
		ignoreTerm.Store(true)
	case "write":
		return os.WriteFile(file, []byte(text), 0o666)
	case "append":
		before, _ := os.ReadFile(file) // A missing file is an empty one.
		return os.WriteFile(file, append(before, text+"\n"...), 0o666)
	case "fill":
		size, err := strconv.Atoi(text)
		return errors.Join(err, os.WriteFile(file, make([]byte, size), 0o666))
	case "sync":
		f, err := os.Open(value)
		if err != nil {
			return err
		}
		return errors.Join(f.Sync(), f.Close())
	case "show":
		content, err := os.ReadFile(value)
		fmt.Println(string(content))
		return err
	case "list":
		return list(value)
	case "expect":
		if content, err := os.ReadFile(file); err != nil || string(content) != text {
			return errors.Join(err, fmt.Errorf("found %q", content))
		}
	case "await":
		poll(func() bool { return exists(value) })
	case "fail-once":
		if !exists(value) {
			return errors.Join(os.WriteFile(value, nil, 0o666), errors.New("failing once"))
		}
	case "watch":
		go follow(value, func() string { content, _ := os.ReadFile(value); return string(content) })
	case "resolve":
		go follow(value, func() string { return resolve(value) })
	case "get":
		poll(func() bool { return get(value) })
	case "try":
		if resp, err := (&http.Client{Timeout: 2 * time.Second}).Get(value); err != nil {
			fmt.Println(err)
		} else {
			fmt.Println("reached")
			return resp.Body.Close()
		}
	case "serve":
		return serve(value)
	case "warn":
		fmt.Fprintln(os.Stderr, value)
	case "echo":
		_, err := io.Copy(os.Stdout, os.Stdin)
		return err
	case "mode":
		info, err := os.Stat(value)
		if err == nil {
			fmt.Println(info.Mode().Perm())
		}
		return err
	case "srv":
		poll(func() bool { return printServices(value) })
	case "whoami":
		return whoami(value)
	case "webhook":
		return serveWebhooks(value)
	default:
		return errors.New("no such step")
	}
	return nil
}

// poll returns once done is true.
func poll(done func() bool) {
	// Neither the context nor the condition can fail.
	_ = wait.PollUntilContextCancel(context.Background(), pollPeriod, true, func(context.Context) (bool, error) { return done(), nil })
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func list(dir string) error {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	fmt.Println(names)
	return err
}

// follow prints "label: value" once, and again whenever the value that read returns changes.
func follow(label string, read func() string) {
	last := "\x00"
	wait.Forever(func() {
		if now := read(); now != last {
			fmt.Printf("%s: %s\n", label, now)
			last = now
		}
	}, pollPeriod)
}

func resolve(name string) string {
	addresses, err := net.DefaultResolver.LookupHost(context.Background(), name)
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return "NXDOMAIN"
	} else if err != nil {
		return err.Error()
	}
	slices.Sort(addresses)
	return strings.Join(addresses, " ")
}

func printServices(name string) bool {
	_, records, err := net.LookupSRV("", "", name)
	for _, r := range records {
		fmt.Printf("%s:%d\n", r.Target, r.Port)
	}
	return err == nil
}

func get(url string) bool {
	resp, err := (&http.Client{Timeout: 2 * time.Second}).Get(url)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		return false
	}
	fmt.Print(string(body))
	return true
}

func serve(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	go func() {
		fmt.Println(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if peer, _, _ := net.SplitHostPort(r.RemoteAddr); r.URL.Path == "/peer" {
				fmt.Fprintln(w, peer)
			} else {
				fmt.Fprintln(w, os.Getenv("HOSTNAME"), r.URL.Path)
			}
		})))
		os.Exit(1)
	}()
	return nil
}
