// Package eventloop runs blocking-style network code as coroutines on a few
// threads. Go's scheduler wakes a second thread whenever one socket becomes
// ready, and tries each read before it waits. A loop does neither, and for a
// relay those two cost more than all of its own work.
package eventloop

import (
	"iter"
	"runtime"
	"sync/atomic"
	"time"
)

// turnBytes is how much a task may read in one turn before others get theirs.
const turnBytes = 128 << 10

// Whoever moves a task from parked to running must run it.
const (
	running int32 = iota
	// signalled is running, with news that the task may not have seen.
	signalled
	parked
)

// Task is a function that waits for some files. Only that function may call its
// methods, except for Wake. It may block or compute at length: after StepAside
// that delays nobody, and otherwise the loop's other tasks by up to twice stallLimit.
type Task struct {
	loop  *loop
	state atomic.Int32

	resume  func() (struct{}, bool)
	suspend func(struct{}) bool

	// turn is the loop's turn in which the task last ran on it.
	turn  uint64
	read  int
	apart bool
}

// Run calls body as the task, and returns when that has. body must not panic.
func (t *Task) Run(body func()) {
	done := make(chan struct{})
	t.resume, _ = iter.Pull(func(suspend func(struct{}) bool) {
		defer close(done)
		t.suspend = suspend
		body()
	})
	t.proceed()
	<-done
}

// Park waits until one of the task's files has news, Wake is called, or the
// deadline passes, unless that is zero. It may return early.
func (t *Task) Park(deadline time.Time) {
	t.read = 0
	if !deadline.IsZero() {
		defer time.AfterFunc(time.Until(deadline), t.Wake).Stop()
	}
	t.suspend(struct{}{})
}

// Wake ends the current Park, or else the next.
func (t *Task) Wake() {
	if t.claim() {
		go t.proceed()
	}
}

// StepAside keeps the task off its loop's thread until Rejoin.
func (t *Task) StepAside() {
	t.apart = true
	t.leaveThread()
}

// leaveThread lets a new goroutine carry the loop on, ahead of this task if no processor is idle.
func (t *Task) leaveThread() {
	if t.loop.endTurn(t.turn) {
		go t.loop.run()
		runtime.Gosched()
	}
}

// Rejoin lets the task run on its loop again, from its next Park on.
func (t *Task) Rejoin() { t.apart = false }

// claim reports whether the caller is to run the task. If not, it will look at its files again by itself.
func (t *Task) claim() bool {
	for {
		switch state := t.state.Load(); {
		case state == signalled, state == running && t.state.CompareAndSwap(running, signalled):
			return false
		case state == parked && t.state.CompareAndSwap(parked, running):
			return true
		}
	}
}

// proceed runs the task until it parks or ends.
func (t *Task) proceed() {
	for {
		if _, alive := t.resume(); !alive || t.state.CompareAndSwap(running, parked) {
			return
		}
		t.state.Store(running)
	}
}
