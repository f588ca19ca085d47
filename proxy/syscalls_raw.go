//go:build linux && (amd64 || arm64) && !race

package proxy

import (
	"syscall"
	"unsafe"
)

// The sockets never block, so these calls skip the scheduler. Telling it would
// wake its monitor thread after every idle moment, and let it hand the
// processor to another thread in the middle of a send.

func receive(fd uintptr, p []byte) (int, error) { return rawTransfer(syscall.SYS_RECVFROM, fd, p, 0) }

func send(fd uintptr, p []byte) (int, error) {
	return rawTransfer(syscall.SYS_SENDTO, fd, p, syscall.MSG_NOSIGNAL)
}

func rawTransfer(call, fd uintptr, p []byte, flags uintptr) (int, error) {
	for {
		n, _, errno := syscall.RawSyscall6(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0)
		switch errno {
		case 0:
			return int(n), nil
		case syscall.EINTR:
		default:
			return 0, errno
		}
	}
}
