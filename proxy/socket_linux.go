package proxy

import "golang.org/x/sys/unix"

// pollPeerClosed shows a hangup even behind bytes that have not been read.
const pollPeerClosed = unix.POLLRDHUP
