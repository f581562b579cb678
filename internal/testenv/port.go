package testenv

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
)

// Ports, and the cluster bus ports that Redis derives from them, lie below
// 32768. The kernel picks from there up, so it never gives the port of a
// killed server to an outgoing connection.
const (
	firstPort = 12000
	busOffset = 10000
)

// reservePort returns a TCP port that no other test binary will choose until
// the owner ends, even while nothing listens on it. The reservation is the UDP
// port of the same number: a machine-wide lock that dies with its process.
func reservePort(o owner) (int, error) {
	for range 1000 {
		port := firstPort + rand.N(busOffset)
		reservation, err := net.ListenPacket("udp", loopback(port))
		if err != nil {
			continue
		}
		if free(port) && free(port+busOffset) {
			o.Cleanup(func() { reservation.Close() })
			return port, nil
		}
		reservation.Close()
	}
	return 0, errors.New("no free port on loopback")
}

// free tries to bind a TCP port. It holds off forks meanwhile: a child would
// keep a copy of the socket until its exec, and the server could lose to that.
func free(port int) bool {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(fd)
	return syscall.Bind(fd, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}) == nil
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
