//go:build !linux

package proxy

// pollPeerClosed is not needed where POLLHUP covers a peer's orderly close.
const pollPeerClosed = 0
