// Command relay lets the host reach an API server in a network namespace. It
// runs inside the namespace, on a listener that it inherits from outside as
// descriptor 3, and ends when the given file is removed or replaced.
//
//	relay ADDRESS FILE
package main

import (
	"io"
	"log"
	"net"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: relay ADDRESS FILE")
	}
	listener, err := net.FileListener(os.NewFile(3, "listener"))
	if err != nil {
		log.Fatal(err)
	}
	go exitWith(os.Args[2])
	for {
		conn, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		go forward(conn, os.Args[1])
	}
}

func exitWith(name string) {
	// Keep the file open, so that a replacement file cannot reuse its inode and be mistaken for it.
	file, err := os.Open(name)
	if err != nil {
		log.Fatal(err)
	}
	wait.Forever(func() {
		opened, _ := file.Stat() // SameFile is false for a file that cannot be seen.
		if named, _ := os.Stat(name); !os.SameFile(opened, named) {
			os.Exit(0)
		}
	}, time.Second)
}

// forward copies between a client and the server. When either direction ends it closes both, which is safe for TLS.
func forward(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}
