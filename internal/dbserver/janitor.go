package dbserver

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// janitor is a shell that waits for its input to end, then kills the last
// process that it was told of and removes a folder. The input also ends when
// this process panics or is killed, which no deferred call would survive.
type janitor struct {
	shell *exec.Cmd
	input io.WriteCloser
}

const janitorScript = `
while read -r line; do pid=$line; done
if [ -n "$pid" ]; then kill -9 "$pid"; sleep 1; fi
rm -rf "$1"`

func startJanitor(folder string) (*janitor, error) {
	shell := exec.Command("sh", "-c", janitorScript, "janitor", folder)
	shell.SysProcAttr = ownProcessGroup()
	input, err := shell.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &janitor{shell: shell, input: input}, shell.Start()
}

func (j *janitor) watch(pid int) { fmt.Fprintln(j.input, pid) }

func (j *janitor) forget() { fmt.Fprintln(j.input) }

func (j *janitor) finish() error {
	if err := j.input.Close(); err != nil {
		return err
	}
	return j.shell.Wait()
}

// ownProcessGroup keeps a terminal's Ctrl-C from reaching a child, so that the
// parent decides the order in which things stop.
func ownProcessGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
