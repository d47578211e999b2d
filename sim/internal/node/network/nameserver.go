package network

import (
	"encoding/binary"
	"io"
	"math"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// maxUDPAnswer is the size above which a client is told to ask again over TCP.
const maxUDPAnswer = 512

// serveDNS responds to a container's DNS queries over TCP, until it closes the connection.
func (n *Network) serveDNS(from *Endpoint, conn io.ReadWriter) {
	for {
		var size uint16
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		query := make([]byte, size)
		if _, err := io.ReadFull(conn, query); err != nil {
			return
		}
		reply, ok := n.answerPacket(from, query, math.MaxUint16)
		if !ok {
			return
		}
		if _, err := conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...)); err != nil {
			return
		}
	}
}

// answerPacket returns the answer to a query, in at most limit bytes. It reports false if the query is malformed.
func (n *Network) answerPacket(from *Endpoint, packet []byte, limit int) ([]byte, bool) {
	var query dnsmessage.Message
	if query.Unpack(packet) != nil || len(query.Questions) != 1 {
		return nil, false
	}
	reply := n.answer(from, query)
	packet, err := reply.Pack()
	if len(packet) > limit {
		reply.Truncated, reply.Answers = true, nil
		packet, err = reply.Pack()
	}
	return packet, err == nil
}

func (n *Network) answer(from *Endpoint, query dnsmessage.Message) dnsmessage.Message {
	q := query.Questions[0]
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: query.ID, Response: true, Authoritative: true, RecursionAvailable: true},
		Questions: query.Questions,
	}
	add := func(kind dnsmessage.Type, body dnsmessage.ResourceBody) {
		if reply.RCode = dnsmessage.RCodeSuccess; kind == q.Type {
			reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: dnsmessage.ClassINET, TTL: 1}, Body: body})
		}
	}
	reply.RCode = dnsmessage.RCodeNameError
	n.mu.Lock()
	defer n.mu.Unlock()
	// A Go program's resolver uses the host's DNS search list, so the pod's search list has to be applied here.
	for _, addr := range n.resolve(from, strings.TrimSuffix(q.Name.String(), ".")) {
		if addr.Is4() {
			add(dnsmessage.TypeA, &dnsmessage.AResource{A: addr.As4()})
		} else {
			add(dnsmessage.TypeAAAA, &dnsmessage.AAAAResource{AAAA: addr.As16()})
		}
	}
	switch q.Type {
	case dnsmessage.TypeSRV:
		for _, record := range n.lookupSRV(q.Name.String()) {
			add(q.Type, &record)
		}
	case dnsmessage.TypePTR:
		for _, name := range n.lookupPTR(q.Name.String()) {
			add(q.Type, &dnsmessage.PTRResource{PTR: name})
		}
	}
	return reply
}
