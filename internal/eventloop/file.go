package eventloop

import "sync/atomic"

// news is what the kernel has said of a file.
type news = uint32

const (
	readable news = 1 << iota
	ended
)

// File is a non-blocking stream socket that a task waits for. The kernel tells
// of each arrival once, so File remembers whether a read is worth trying.
type File struct {
	task *Task
	fd   int
	id   int32
	news atomic.Uint32
}

// Watch makes whatever happens to the socket end the task's Park. The socket must
// not be known to Go's own poller, whose thread would wake up as well.
func (t *Task) Watch(fd int) (*File, error) {
	f := &File{task: t, fd: fd}
	f.news.Store(readable)
	return f, t.loop.add(f)
}

// Forget ends the watch, and leaves the socket open.
func (f *File) Forget() { f.task.loop.remove(f) }

// Descriptor returns the socket.
func (f *File) Descriptor() uintptr { return uintptr(f.fd) }

// BeginRead reports whether a read may find something. If so, the caller must
// read or poll the socket, and then call EndRead unless it was empty.
func (f *File) BeginRead() bool {
	return f.news.Load() != 0 && f.news.And(^readable) != 0
}

// EndRead notes the bytes that were read, and whether more may have been left.
func (f *File) EndRead(bytes int, more bool) {
	if more {
		f.news.Or(readable)
	}
	t := f.task
	if t.read += bytes; t.read > turnBytes {
		t.leaveThread()
	}
}

// Ended reports whether the far side has hung up, perhaps behind unread bytes.
func (f *File) Ended() bool { return f.news.Load()&ended != 0 }
