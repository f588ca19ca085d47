package eventloop

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func newGroup(t *testing.T, loops int) *Group {
	t.Helper()
	g, err := NewGroup(loops)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.Close)
	return g
}

// echo runs a task that sends back what it reads, after a call of work, until
// the returned end is closed. Its buffer is small, so that reads are often full.
func echo(t *testing.T, g *Group, work func(*Task)) *os.File {
	t.Helper()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	task := g.NewTask()
	file, err := task.Watch(pair[0])
	if err != nil {
		t.Fatal(err)
	}
	var ended sync.WaitGroup
	ended.Go(func() {
		defer unix.Close(pair[0])
		defer file.Forget()
		task.Run(func() {
			buffer := make([]byte, 512)
			for n := read(file, buffer); n > 0; n = read(file, buffer) {
				work(task)
				write(file, buffer[:n])
			}
		})
	})
	far := os.NewFile(uintptr(pair[1]), "far")
	_ = far.SetDeadline(time.Now().Add(2 * time.Minute)) // A lost wake-up then fails the test.
	t.Cleanup(func() {
		_ = far.Close()
		ended.Wait()
	})
	return far
}

func read(f *File, buffer []byte) int {
	for ; ; f.task.Park(time.Time{}) {
		if !f.BeginRead() {
			continue
		}
		if n, err := unix.Read(f.fd, buffer); !errors.Is(err, unix.EAGAIN) {
			f.EndRead(n, n == len(buffer))
			return n
		}
	}
}

func write(f *File, data []byte) {
	for len(data) > 0 {
		switch n, err := unix.Write(f.fd, data); {
		case errors.Is(err, unix.EAGAIN):
			f.task.Park(time.Time{})
		case err != nil:
			return
		default:
			data = data[n:]
		}
	}
}

func roundTrip(far *os.File, sent []byte) error {
	go func() { _, _ = far.Write(sent) }()
	got := make([]byte, len(sent))
	if _, err := io.ReadFull(far, got); err != nil {
		return err
	}
	if !bytes.Equal(got, sent) {
		return fmt.Errorf("%d bytes came back changed", len(sent))
	}
	return nil
}

func TestNoByteOrWakeUpIsLost(t *testing.T) {
	g := newGroup(t, 2)
	var clients sync.WaitGroup
	for seed := range uint64(4 * longestRound) {
		whims, sizes := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 1))
		far := echo(t, g, func(task *Task) {
			switch whims.IntN(40) {
			case 0:
				task.StepAside()
			case 1:
				go task.Wake()
			default:
				task.Rejoin()
			}
		})
		clients.Go(func() {
			for trip := range 50 {
				sent := make([]byte, []int{1, 511, 512, 513, 1024}[sizes.IntN(5)])
				if trip == 0 && seed%32 == 0 {
					sent = make([]byte, 8*turnBytes)
				}
				for i := range sent {
					sent[i] = byte(sizes.Uint32())
				}
				if err := roundTrip(far, sent); err != nil {
					t.Errorf("seed %d, trip %d: %v", seed, trip, err)
					return
				}
			}
		})
	}
	clients.Wait()
}

func TestATaskThatBlocksUnannouncedDoesNotStopItsLoop(t *testing.T) {
	g := newGroup(t, 1)
	blocked, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	block := sync.OnceFunc(func() {
		close(blocked)
		<-release
	})
	blocker := echo(t, g, func(task *Task) {
		// The first trips may be served before the task has reached its loop.
		if task.turn > 0 {
			block()
		}
	})
	go func() {
		for roundTrip(blocker, []byte("a")) == nil {
			time.Sleep(time.Millisecond)
		}
	}()
	<-blocked
	other := echo(t, g, func(*Task) {})
	for range 20 {
		if err := roundTrip(other, []byte("b")); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Millisecond)
	}
}

func TestParkEndsAtItsDeadlineOrForAnEarlierWake(t *testing.T) {
	task := newGroup(t, 1).NewTask()
	deadline := time.Now().Add(20 * time.Millisecond)
	task.Run(func() {
		task.Wake()
		task.Park(time.Time{})
		task.Park(deadline)
	})
	if time.Now().Before(deadline) {
		t.Error("Park returned before its deadline, with no news")
	}
}
