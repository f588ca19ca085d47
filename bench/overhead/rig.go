package overhead

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/planwright/planwright/bench/internal/harness"
	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/internal/testkit/janitor"
)

const haproxyConfig = `
defaults
	mode tcp
	timeout connect 5s
	timeout client 1h
	timeout server 1h
listen mysql
	bind %s
	server database %s
`

// rig is a server with sysbench's table, and the routes to it: direct,
// HAProxy, and then each variant of the proxy.
type rig struct {
	options
	site   *harness.Site
	routes []route
}

func (r *rig) open(ctx context.Context) error {
	if err := r.site.Open(ctx, r.addr, r.Release); err != nil {
		return err
	}
	if _, err := harness.Sysbench(ctx, r.site.Login, "oltp_read_only", "prepare"); err != nil {
		return err
	}
	r.routes = []route{{name: "direct", login: r.site.Login}}
	if err := r.startHAProxy(ctx); err != nil {
		return fmt.Errorf("haproxy: %w", err)
	}
	for _, variant := range r.variants {
		if err := r.startProxy(ctx, variant); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) startHAProxy(ctx context.Context) error {
	addr, err := dbserver.FreeAddr()
	if err != nil {
		return err
	}
	keeper, err := janitor.New("planwright-haproxy")
	if err != nil {
		return err
	}
	r.site.OnClose(keeper.Close)
	config, log := filepath.Join(keeper.Dir, "config"), filepath.Join(keeper.Dir, "log")
	if err := os.WriteFile(config, fmt.Appendf(nil, haproxyConfig, addr, r.site.Addr), 0o600); err != nil {
		return err
	}
	program, err := exec.LookPath("haproxy")
	if err != nil {
		program = "/usr/sbin/haproxy"
	}
	haproxy := exec.Command(program, "-db", "-f", config)
	if err := keeper.Start(haproxy, log); err != nil {
		return err
	}
	login := r.site.Via(addr)
	r.routes = append(r.routes, route{name: "HAProxy", login: login, pid: haproxy.Process.Pid})
	pool, err := login.Open()
	if err != nil {
		return err
	}
	defer pool.Close()
	for range 100 {
		if err = pool.PingContext(ctx); err == nil {
			return nil
		}
		time.Sleep(50 * time.Millisecond)
	}
	output, _ := os.ReadFile(log)
	return errors.Join(err, errors.New(string(output)))
}

var assignment = regexp.MustCompile(`^[A-Z_]+=`)

func (r *rig) startProxy(ctx context.Context, variant string) error {
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
	}))
	r.site.OnClose(func() error {
		collector.Close()
		return nil
	})
	var flags, env []string
	for word := range strings.FieldsSeq(strings.ReplaceAll(variant, "COLLECTOR", collector.URL)) {
		if assignment.MatchString(word) {
			env = append(env, word)
		} else {
			flags = append(flags, word)
		}
	}
	process, err := r.site.StartProxy(ctx, r.Binary, r.site.Login, flags, env)
	if err != nil {
		return err
	}
	r.routes = append(r.routes, route{name: "proxy " + variant, login: r.site.Via(process.Addr), pid: process.Pid})
	return nil
}
