//go:build !linux || !(amd64 || arm64) || race

package proxy

import (
	"errors"
	"syscall"
)

// The race detector learns from these calls that a send precedes its receipt.

func receive(fd uintptr, p []byte) (int, error) { return uninterrupted(syscall.Read, fd, p) }

func send(fd uintptr, p []byte) (int, error) { return uninterrupted(syscall.Write, fd, p) }

func uninterrupted(call func(int, []byte) (int, error), fd uintptr, p []byte) (int, error) {
	for {
		if n, err := call(int(fd), p); !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
}
