package eventloop

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// interruptID marks the event that ends a loop.
const interruptID = 0

type poller struct {
	epoll, interrupter int
	events             [256]unix.EpollEvent
}

func newPoller() (*poller, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	p := &poller{epoll: epoll}
	if p.interrupter, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK); err == nil {
		err = p.control(p.interrupter, interruptID, unix.EPOLLIN)
	}
	if err != nil {
		p.close()
		return nil, os.NewSyscallError("eventfd", err)
	}
	return p, nil
}

func (p *poller) add(fd int, id int32) error {
	return os.NewSyscallError("epoll_ctl", p.control(fd, id, unix.EPOLLIN|unix.EPOLLOUT|unix.EPOLLRDHUP|unix.EPOLLET))
}

func (p *poller) control(fd int, id int32, events uint32) error {
	return unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: events, Fd: id})
}

func (p *poller) remove(fd int) { _ = unix.EpollCtl(p.epoll, unix.EPOLL_CTL_DEL, fd, nil) }

func (p *poller) wait() []unix.EpollEvent {
	for {
		n, err := unix.EpollWait(p.epoll, p.events[:], -1)
		if err == nil {
			return p.events[:n]
		}
		if !errors.Is(err, unix.EINTR) {
			panic(os.NewSyscallError("epoll_wait", err)) // The others all mean a bad argument.
		}
	}
}

func readEvent(e unix.EpollEvent) (id int32, heard news) {
	if e.Events&unix.EPOLLIN != 0 {
		heard |= readable
	}
	if e.Events&(unix.EPOLLRDHUP|unix.EPOLLHUP|unix.EPOLLERR) != 0 {
		heard |= ended
	}
	return e.Fd, heard
}

func (p *poller) interrupt() { _, _ = unix.Write(p.interrupter, []byte{1, 0, 0, 0, 0, 0, 0, 0}) }

func (p *poller) close() { _, _ = unix.Close(p.epoll), unix.Close(p.interrupter) }
