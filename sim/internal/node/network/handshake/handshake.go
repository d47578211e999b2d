// Package handshake reads how a container asks the simulator's proxy for a connection, in SOCKS5 or with HTTP CONNECT.
package handshake

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"syscall"
)

// Request is a container's request for a connection.
type Request struct {
	// Token is the user name, which identifies the pod. Address is the host and port to connect to.
	Token, Address string
	// Answer sends the container the proxy's response: success if the error is nil, and otherwise the reason for the
	// failure.
	Answer func(error)
}

const (
	socksVersion      = 5
	socksPasswordAuth = 2
	socksConnect      = 1
	socksIPv4         = 1
	socksName         = 3
	socksIPv6         = 4
	socksUnreachable  = 4
	socksRefused      = 5
)

// Read reads a request, and writes to w what the protocol needs before its answer.
func Read(r *bufio.Reader, w io.Writer) (Request, error) {
	first, err := r.Peek(1)
	if err != nil {
		return Request{}, err
	}
	if first[0] == socksVersion {
		return readSOCKS(&fields{r: r}, w)
	}
	return readCONNECT(r, w)
}

func readCONNECT(r *bufio.Reader, w io.Writer) (Request, error) {
	req, err := http.ReadRequest(r)
	if err != nil {
		return Request{}, err
	}
	if req.Method != http.MethodConnect {
		fmt.Fprint(w, "HTTP/1.1 405 Only CONNECT is served\r\nContent-Length: 0\r\n\r\n")
		return Request{}, errors.New("not a CONNECT request")
	}
	req.Header.Set("Authorization", req.Header.Get("Proxy-Authorization"))
	token, _, _ := req.BasicAuth()
	return Request{Token: token, Address: req.Host, Answer: func(err error) {
		if err != nil {
			fmt.Fprintf(w, "HTTP/1.1 502 %v\r\nContent-Length: 0\r\n\r\n", err)
		} else {
			fmt.Fprint(w, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
		}
	}}, nil
}

// readSOCKS reads a SOCKS5 connect request with a user name and a password, by RFC 1928 and RFC 1929. Write errors are
// ignored, since the next read then fails too.
func readSOCKS(f *fields, w io.Writer) (Request, error) {
	f.take(1)
	f.counted() // Skip the offered authentication methods, since only one is supported.
	_, _ = w.Write([]byte{socksVersion, socksPasswordAuth})
	f.take(1)
	token := string(f.counted())
	f.counted() // the password
	_, _ = w.Write([]byte{1, 0})

	header := f.take(4)
	var host string
	switch header[3] {
	case socksIPv4:
		host = netip.AddrFrom4([4]byte(f.take(4))).String()
	case socksIPv6:
		host = netip.AddrFrom16([16]byte(f.take(16))).String()
	case socksName:
		host = string(f.counted())
	}
	port := f.take(2)
	if f.err == nil && (header[1] != socksConnect || host == "") {
		f.err = errors.New("not a SOCKS connect request")
	}
	address := net.JoinHostPort(host, strconv.Itoa(int(port[0])<<8|int(port[1])))
	return Request{Token: token, Address: address, Answer: func(err error) {
		var code byte
		if errors.Is(err, syscall.ECONNREFUSED) {
			code = socksRefused
		} else if err != nil {
			code = socksUnreachable
		}
		_, _ = w.Write([]byte{socksVersion, code, 0, socksIPv4, 0, 0, 0, 0, 0, 0})
	}}, f.err
}

// fields reads the fields of a binary message one by one. After its first error it returns zeros.
type fields struct {
	r   io.Reader
	err error
}

func (f *fields) take(n int) []byte {
	b := make([]byte, n)
	if f.err == nil {
		_, f.err = io.ReadFull(f.r, b)
	}
	return b
}

func (f *fields) counted() []byte { return f.take(int(f.take(1)[0])) }
