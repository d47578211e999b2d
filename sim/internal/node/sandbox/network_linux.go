package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// mtu is the largest that a veth allows. The kernel then never hands over a packet that is too large to be sent back.
const mtu = 65535

// setUp names the pod and gives it its interfaces. It returns the files of a Wire. The pod's interface is one end of a
// veth pair, and the Wire is a packet socket on the other. A TUN device would do too, but needs access to /dev/net/tun.
func (s *server) setUp(pod Pod) ([]*os.File, error) {
	family, protocol := unix.AF_INET, uint16(unix.ETH_P_IP)
	if pod.Address.Addr().Is6() {
		family, protocol = unix.AF_INET6, unix.ETH_P_IPV6
	}
	s.mu.Lock()
	s.family = family
	s.mu.Unlock()
	// Find out now whether containers will be allowed their mounts, so that the error can say what to do.
	m := &mounter{}
	m.mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE)
	m.mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC)
	m.try("mount_setattr", func() error { return unix.MountSetattr(unix.AT_FDCWD, "/proc", 0, &unix.MountAttr{}) })
	m.try("setting the host name", func() error { return unix.Sethostname([]byte(fmt.Sprintf("%.63s", pod.Hostname))) })
	m.try("allowing low ports", func() error { return os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0) })
	if m.err != nil {
		return nil, m.err
	}
	index, err := addInterfaces(pod.Address)
	if err != nil {
		return nil, fmt.Errorf("creating the pod's interfaces: %w", err)
	}
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("opening a packet socket: %w", err)
	}
	networkOrder := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, protocol))
	if err := errors.Join(unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: networkOrder, Ifindex: index}), unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, 16<<20)); err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: pod.Address.Addr().AsSlice()})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	listening, err := listener.File()
	return []*os.File{os.NewFile(uintptr(fd), "frames"), listening}, err
}

// addInterfaces brings up loopback and the veth pair, and returns the index of the simulator's end.
func addInterfaces(address netip.Prefix) (int, error) {
	pod := &netlink.Veth{LinkAttrs: netlink.NewLinkAttrs(), PeerName: "wire", PeerTxQLen: -1}
	pod.Name, pod.MTU, pod.HardwareAddr = "eth0", mtu, HardwareAddress
	if err := netlink.LinkAdd(pod); err != nil {
		return 0, err
	}
	wire, err := netlink.LinkByName(pod.PeerName)
	if err != nil {
		return 0, err
	}
	own := &netlink.Addr{IPNet: &net.IPNet{IP: address.Addr().AsSlice(), Mask: net.CIDRMask(address.Bits(), address.Addr().BitLen())}, Flags: unix.IFA_F_NODAD}
	return wire.Attrs().Index, errors.Join(
		netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}),
		netlink.LinkSetARPOff(pod), netlink.LinkSetARPOff(wire), netlink.LinkSetUp(wire), netlink.LinkSetUp(pod), netlink.AddrAdd(pod, own))
}

func (s *server) socket() ([]*os.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fd, err := unix.Socket(s.family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	return []*os.File{os.NewFile(uintptr(fd), "socket")}, nil
}
