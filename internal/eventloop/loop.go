package eventloop

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// stallLimit is how often the guard looks whether one task holds its loop up.
	stallLimit = 5 * time.Millisecond
	// longestRound is how many ready tasks a loop runs itself. More mean that it is
	// short of time, so they get goroutines, which any idle processor can take.
	longestRound = 32
)

// Group spreads tasks over some loops.
type Group struct {
	loops []*loop
	next  atomic.Uint32
}

// NewGroup starts that many loops. The error is errors.ErrUnsupported except on Linux.
func NewGroup(loops int) (*Group, error) {
	if loops < 1 {
		return nil, errors.New("a group needs at least one event loop")
	}
	g := new(Group)
	for range loops {
		l, err := newLoop()
		if err != nil {
			g.Close()
			return nil, err
		}
		g.loops = append(g.loops, l)
	}
	return g, nil
}

// NewTask returns a task that is not running yet.
func (g *Group) NewTask() *Task { return &Task{loop: g.loops[g.next.Add(1)%uint32(len(g.loops))]} }

// Close ends the loops. Every file must have been forgotten.
func (g *Group) Close() {
	for _, l := range g.loops {
		l.poller.interrupt()
		<-l.stopped
		l.poller.close()
	}
}

// loop belongs to one goroutine at a time. That goroutine stays with a task that
// takes long, and a new one carries the loop on.
type loop struct {
	poller  *poller
	stopped chan struct{}

	mutex  sync.Mutex
	files  map[int32]*File
	lastID int32

	// round[served:] are the tasks that wait for their turn.
	round  []*Task
	served int
	// turn is odd while a task runs. Whoever makes it even again has the loop.
	turn atomic.Uint64

	guard    *time.Timer
	guarded  atomic.Bool
	lastSeen atomic.Uint64
}

func newLoop() (*loop, error) {
	p, err := newPoller()
	if err != nil {
		return nil, err
	}
	l := &loop{poller: p, stopped: make(chan struct{}), files: map[int32]*File{}}
	l.guard = time.AfterFunc(time.Hour, l.checkProgress)
	l.guard.Stop()
	go l.run()
	return l, nil
}

func (l *loop) add(f *File) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	// A descriptor's number is soon used again, and would get the events of its last owner.
	for f.id == interruptID || l.files[f.id] != nil {
		l.lastID++
		f.id = l.lastID
	}
	err := l.poller.add(f.fd, f.id)
	if err == nil {
		l.files[f.id] = f
	}
	return err
}

func (l *loop) remove(f *File) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.poller.remove(f.fd)
	delete(l.files, f.id)
}

func (l *loop) run() {
	for {
		for l.served < len(l.round) {
			t := l.round[l.served]
			l.round[l.served] = nil
			l.served++
			if !l.giveTurn(t) {
				return
			}
		}
		if !l.awaitRound() {
			close(l.stopped)
			return
		}
	}
}

// awaitRound returns false when the loop is to end.
func (l *loop) awaitRound() bool {
	events := l.poller.wait()
	l.round, l.served = l.round[:0], 0
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, e := range events {
		id, heard := readEvent(e)
		if id == interruptID {
			return false
		}
		f := l.files[id]
		if f == nil {
			continue
		}
		f.news.Or(heard)
		switch t := f.task; {
		case !t.claim():
		case t.apart || len(l.round) == longestRound:
			go t.proceed()
		default:
			l.round = append(l.round, t)
		}
	}
	return true
}

// giveTurn reports whether the calling goroutine still has the loop afterwards.
func (l *loop) giveTurn(t *Task) bool {
	turn := l.turn.Add(1)
	if !l.guarded.Load() && l.guarded.CompareAndSwap(false, true) {
		l.guard.Reset(stallLimit)
	}
	t.turn = turn
	t.proceed()
	return l.endTurn(turn)
}

// endTurn reports whether the turn was still under way. The caller then has the loop.
func (l *loop) endTurn(turn uint64) bool { return turn%2 == 1 && l.turn.CompareAndSwap(turn, turn+1) }

// relieve takes the loop from the task of a turn that has stalled. The tasks
// behind it may stall on the same thing, so each gets a goroutine.
func (l *loop) relieve(turn uint64) {
	if !l.endTurn(turn) {
		return
	}
	for _, t := range l.round[l.served:] {
		go t.proceed()
	}
	clear(l.round)
	l.served = len(l.round)
	go l.run()
}

// checkProgress relieves a loop whose turn has not ended since the last check.
// It rests while the loop does.
func (l *loop) checkProgress() {
	switch turn := l.turn.Load(); {
	case l.lastSeen.Swap(turn) != turn:
	case turn%2 == 1:
		l.relieve(turn)
	default:
		l.guarded.Store(false)
		// A turn that began just now has found the guard still set.
		if l.turn.Load() == turn || !l.guarded.CompareAndSwap(false, true) {
			return
		}
	}
	l.guard.Reset(stallLimit)
}
