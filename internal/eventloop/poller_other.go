//go:build !linux

package eventloop

import "errors"

const interruptID = 0

// poller cannot be made on this system, so its methods are never called.
type poller struct{}

func newPoller() (*poller, error) { return nil, errors.ErrUnsupported }

func (*poller) add(int, int32) error   { return errors.ErrUnsupported }
func (*poller) remove(int)             {}
func (*poller) wait() []struct{}       { return nil }
func (*poller) interrupt()             {}
func (*poller) close()                 {}
func readEvent(struct{}) (int32, news) { return interruptID, 0 }
