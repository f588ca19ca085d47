package main

import (
	"fmt"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/testkit/janitor"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/internal/testkit/testproxy"
)

// haproxy is a running HAProxy in TCP mode, with one listener named mysql.
type haproxy struct{ addr, control string }

// startHAProxy takes the listener's lines, such as its servers.
func startHAProxy(t *testing.T, lines ...string) haproxy {
	t.Helper()
	program, err := exec.LookPath("haproxy")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/haproxy"); err != nil {
			testdb.Missing(t, "haproxy is not installed")
		}
	}
	keeper, err := janitor.New("planwright-haproxy")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = keeper.Close() })
	h, config := haproxy{addr: testdb.FreeAddr(t), control: filepath.Join(keeper.Dir, "control")}, filepath.Join(keeper.Dir, "config")
	writeSettings(t, config, fmt.Sprintf(`global
	stats socket %s level admin
defaults
	mode tcp
	timeout connect 5s
	timeout client 1h
	timeout server 1h
listen mysql
	bind %s
	%s
`, h.control, h.addr, strings.Join(lines, "\n\t")))
	if err := keeper.Start(exec.Command(program, "-db", "-f", config), filepath.Join(keeper.Dir, "log")); err != nil {
		t.Fatal(err)
	}
	testproxy.Eventually(t, "HAProxy", func() bool { return h.tell("show info") != "" })
	return h
}

// tell returns the answer to a command, which is empty if HAProxy cannot be reached.
func (h haproxy) tell(command string) string {
	conn, err := new(net.Dialer).Dial("unix", h.control)
	if err != nil {
		return ""
	}
	defer conn.Close()
	fmt.Fprintln(conn, command)
	answer, _ := io.ReadAll(conn)
	return string(answer)
}
