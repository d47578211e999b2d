// Package packet reads and writes the Ethernet frames of TCP and UDP packets, over IPv4 and IPv6.
package packet

import (
	"cmp"
	"encoding/binary"
	"net"
	"net/netip"
)

const (
	protocolTCP, protocolUDP             = 6, 17
	flagSYN, flagRST, flagACK            = 0x02, 0x04, 0x10
	ethernetBytes, ipv4Bytes, ipv6Bytes  = 14, 20, 40
	tcpBytes, udpBytes                   = 20, 8
	etherTypeIPv4, etherTypeIPv6, maxTTL = 0x0800, 0x86dd, 64
)

// MaxFrameBytes is the size of the largest frame.
const MaxFrameBytes = 1<<16 + ethernetBytes + ipv6Bytes

// Tuple is the source and the destination of a packet.
type Tuple struct{ From, To netip.AddrPort }

// Reversed returns the tuple of the answers.
func (t Tuple) Reversed() Tuple { return Tuple{t.To, t.From} }

// Packet is a TCP or UDP packet.
type Packet struct {
	Tuple
	protocol byte
	// Segment is the TCP or UDP header, and the data after it.
	Segment []byte
}

// Parse reads an Ethernet frame. It reports false for a fragment, and for anything but TCP and UDP.
func Parse(frame []byte) (p Packet, ok bool) {
	var addresses []byte
	switch ip := frame[min(ethernetBytes, len(frame)):]; {
	case len(ip) >= ipv4Bytes && ip[0] == 0x45 && binary.BigEndian.Uint16(ip[6:])&0x3fff == 0:
		p.protocol, addresses, p.Segment = ip[9], ip[12:ipv4Bytes], ip[ipv4Bytes:]
	case len(ip) >= ipv6Bytes && ip[0]>>4 == 6:
		p.protocol, addresses, p.Segment = ip[6], ip[8:ipv6Bytes], ip[ipv6Bytes:]
	}
	if whole := p.protocol == protocolTCP && len(p.Segment) >= tcpBytes || p.protocol == protocolUDP && len(p.Segment) >= udpBytes; !whole {
		return p, false
	}
	from, _ := netip.AddrFromSlice(addresses[:len(addresses)/2]) // Both have the size of an address.
	to, _ := netip.AddrFromSlice(addresses[len(addresses)/2:])
	p.From, p.To = netip.AddrPortFrom(from, binary.BigEndian.Uint16(p.Segment)), netip.AddrPortFrom(to, binary.BigEndian.Uint16(p.Segment[2:]))
	return p, true
}

func (p Packet) flags() byte { return p.Segment[13] }

// Sequence returns the sequence number of a TCP packet.
func (p Packet) Sequence() uint32 { return binary.BigEndian.Uint32(p.Segment[4:]) }

// UDP returns the data of a UDP packet. It reports false for a TCP packet.
func (p Packet) UDP() (data []byte, ok bool) { return p.Segment[udpBytes:], p.protocol == protocolUDP }

// Resets reports whether a TCP packet aborts its connection.
func (p Packet) Resets() bool { return p.flags()&flagRST != 0 }

// Opens reports whether a TCP packet is the first of a connection.
func (p Packet) Opens() bool { return p.flags()&(flagSYN|flagACK) == flagSYN }

// Reset returns the answer that refuses a TCP packet.
func (p Packet) Reset() Packet {
	segment := make([]byte, tcpBytes)
	if segment[12] = tcpBytes / 4 << 4; p.Opens() {
		segment[13] = flagRST | flagACK
		binary.BigEndian.PutUint32(segment[8:], p.Sequence()+1)
	} else {
		segment[13] = flagRST
		copy(segment[4:], p.Segment[8:12])
	}
	return Packet{p.Reversed(), protocolTCP, segment}
}

// Datagram returns a UDP packet.
func Datagram(t Tuple, data []byte) Packet {
	segment := append(make([]byte, udpBytes), data...)
	binary.BigEndian.PutUint16(segment[4:], uint16(len(segment)))
	return Packet{t, protocolUDP, segment}
}

// Frame returns the packet in an Ethernet frame, with the addresses and ports of its tuple, and new checksums.
func (p Packet) Frame(to net.HardwareAddr) []byte {
	order := binary.BigEndian
	addresses := append(p.From.Addr().AsSlice(), p.To.Addr().AsSlice()...)
	frame := append(append(make([]byte, 0, ethernetBytes+ipv6Bytes+len(p.Segment)), to...), 2, 0, 0, 0, 0, 2)
	if p.From.Addr().Is4() {
		frame = order.AppendUint16(append(order.AppendUint16(frame, etherTypeIPv4), 0x45, 0), uint16(ipv4Bytes+len(p.Segment)))
		frame = append(append(frame, 0, 0, 0x40, 0, maxTTL, p.protocol, 0, 0), addresses...)
		order.PutUint16(frame[ethernetBytes+10:], checksum(0, frame[ethernetBytes:]))
	} else {
		frame = order.AppendUint16(append(order.AppendUint16(frame, etherTypeIPv6), 0x60, 0, 0, 0), uint16(len(p.Segment)))
		frame = append(append(frame, p.protocol, maxTTL), addresses...)
	}
	frame = append(frame, p.Segment...)
	segment := frame[len(frame)-len(p.Segment):]
	order.PutUint16(segment, p.From.Port())
	order.PutUint16(segment[2:], p.To.Port())
	sum := segment[6:8]
	if p.protocol == protocolTCP {
		sum = segment[16:18]
	}
	clear(sum)
	// The addresses come just before the segment, and the checksum covers both. Zero would mean that there is none.
	order.PutUint16(sum, cmp.Or(checksum(uint64(p.protocol)+uint64(len(segment)), frame[len(frame)-len(segment)-len(addresses):]), 0xffff))
	return frame
}

// checksum returns the Internet checksum of RFC 1071, beginning with sum.
func checksum(sum uint64, data []byte) uint16 {
	for ; len(data) >= 4; data = data[4:] {
		sum += uint64(binary.BigEndian.Uint32(data))
	}
	var last [4]byte
	copy(last[:], data)
	for sum += uint64(binary.BigEndian.Uint32(last[:])); sum > 0xffff; {
		sum = sum>>16 + sum&0xffff
	}
	return ^uint16(sum)
}
