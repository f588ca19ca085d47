package proxy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/session"
)

// A server picks a client's account and grants by the address that it sees,
// which is the proxy's. No client gets that address unless it has it already,
// or the operator has lent it:
//
//	client                    server on another host   server on loopback
//	on the proxy's host       the proxy's address      the client's own address
//	in lend_address_to        the proxy's address      the address that it connected to
//	any other                 refused                  refused

var errLoopback = errors.New("the server is on loopback")

// dialFor connects to the server for a client. A refusal is a *session.ServerError.
func (s *Server) dialFor(client net.Conn, backend string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: s.config.ConnectTimeout}
	from, isTCP := ipOf(client.RemoteAddr())
	if !isTCP || s.config.LendIdentity || s.config.ProxyProtocol || isLocalhost(from) {
		return s.dial(dialer, backend)
	}
	source, _ := ipOf(client.LocalAddr())
	onThisHost := from.IsLoopback() || from == source
	switch {
	case onThisHost:
		source = from
	case !slices.ContainsFunc(s.borrowers, func(network netip.Prefix) bool { return network.Contains(from.WithZone("")) }):
		return nil, refuseHost(from, "the proxy's host. Add its network to the proxy's lend_address_to (PLANWRIGHT_LEND_ADDRESS_TO), or set proxy_protocol")
	}
	// The backend may be a name, so only the dialer learns where it is.
	dialer.Control = stopAtLoopback
	conn, err := s.dial(dialer, backend)
	if !errors.Is(err, errLoopback) {
		return conn, err
	}
	dialer.Control, dialer.LocalAddr = nil, net.TCPAddrFromAddrPort(netip.AddrPortFrom(source, 0))
	if !source.IsLoopback() || onThisHost {
		conn, err = s.dial(dialer, backend)
		if _, otherFamily := errors.AsType[*net.AddrError](err); !otherFamily {
			return conn, err
		}
	}
	if onThisHost {
		return s.dial(net.Dialer{Timeout: dialer.Timeout}, backend)
	}
	return nil, refuseHost(from, "localhost. Give the proxy a backend address that is not loopback, or set its lend_identity")
}

func (s *Server) dial(dialer net.Dialer, backend string) (net.Conn, error) {
	address := backend
	// No host, or 0.0.0.0, would otherwise lead to wherever the connection starts from.
	if host, port, err := net.SplitHostPort(address); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		address = net.JoinHostPort("localhost", port)
	}
	return dialer.DialContext(s.stopped, networkOf(backend), address)
}

func stopAtLoopback(_, address string, _ syscall.RawConn) error {
	if target, err := netip.ParseAddrPort(address); err != nil || target.Addr().IsLoopback() || target.Addr().IsUnspecified() {
		return errLoopback
	}
	return nil
}

func refuseHost(client netip.Addr, takenFor string) error {
	return &session.ServerError{
		Code:    mysql.ER_HOST_NOT_PRIVILEGED,
		Message: fmt.Sprintf("Planwright does not relay host '%s', which the server would take for %s", client, takenFor),
	}
}

// isLocalhost is narrower than IsLoopback: to a server, 127.0.0.2 is another host.
func isLocalhost(ip netip.Addr) bool {
	return ip == netip.AddrFrom4([4]byte{127, 0, 0, 1}) || ip == netip.IPv6Loopback()
}

func ipOf(address net.Addr) (ip netip.Addr, isTCP bool) {
	tcp, isTCP := address.(*net.TCPAddr)
	return tcp.AddrPort().Addr().Unmap(), isTCP
}

func parseNetworks(texts []string) (networks []netip.Prefix, err error) {
	for _, text := range texts {
		network, err := netip.ParsePrefix(text)
		if ip, notIP := netip.ParseAddr(text); notIP == nil {
			network, err = ip.Unmap().Prefix(ip.Unmap().BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("%q is neither an IP address nor a network such as 10.1.0.0/16", text)
		}
		networks = append(networks, network)
	}
	return networks, nil
}
