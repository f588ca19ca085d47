// Package janitor runs child processes that leave nothing behind, even when
// their parent panics or is killed, which no deferred call would survive.
package janitor

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// script waits for its input to end, which it does at the latest when this
// process does. Then it kills the last process named to it and removes a folder.
const script = `
while read -r line; do pid=$line; done
if [ -n "$pid" ]; then kill -9 "$pid"; sleep 1; fi
rm -rf "$1"`

// Janitor looks after a temporary folder, and one child at a time. Its methods
// must not be called concurrently.
type Janitor struct {
	// Dir is removed by Close.
	Dir string

	shell  *exec.Cmd
	input  io.WriteCloser
	child  *exec.Cmd
	exited chan struct{}
}

// New creates a temporary folder whose name starts with prefix.
func New(prefix string) (*Janitor, error) {
	dir, err := os.MkdirTemp("", prefix)
	if err != nil {
		return nil, err
	}
	j := &Janitor{Dir: dir, shell: exec.Command("sh", "-c", script, "janitor", dir)}
	j.shell.SysProcAttr = ownProcessGroup()
	if j.input, err = j.shell.StdinPipe(); err == nil {
		err = j.shell.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return j, nil
}

// Start runs child, with its output going to the file logPath.
func (j *Janitor) Start(child *exec.Cmd, logPath string) error {
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	asked := child.SysProcAttr
	child.Stdout, child.Stderr, child.SysProcAttr = log, log, ownProcessGroup()
	if asked != nil {
		child.SysProcAttr.Credential = asked.Credential
	}
	if err := child.Start(); err != nil {
		return err
	}
	fmt.Fprintln(j.input, child.Process.Pid)
	exited := make(chan struct{})
	j.child, j.exited = child, exited
	go func() {
		_ = child.Wait()      // End reports how it went.
		fmt.Fprintln(j.input) // The system may now give the id to another process.
		close(exited)
	}()
	return nil
}

// Exited is closed once the latest child has ended.
func (j *Janitor) Exited() <-chan struct{} { return j.exited }

// End signals the child if it runs, waits for it, and returns its exit status:
// -1 if a signal ended it, or if there was no child.
func (j *Janitor) End(signal syscall.Signal) int {
	if j.child == nil {
		return -1
	}
	_ = j.child.Process.Signal(signal) // It may have ended by itself.
	<-j.exited
	return j.child.ProcessState.ExitCode()
}

// Close kills the child and removes the folder.
func (j *Janitor) Close() error {
	j.End(syscall.SIGKILL)
	if err := j.input.Close(); err != nil {
		return err
	}
	return j.shell.Wait()
}

// ownProcessGroup keeps a terminal's Ctrl-C from reaching a child, so that the
// parent decides the order in which things stop.
func ownProcessGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
