// Package proxyproc runs the proxy's binary on loopback, for the tests, the
// demo and the benchmarks.
package proxyproc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/planwright/planwright/internal/admin/tokenfile"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/internal/testkit/janitor"
)

const readyTimeout = 90 * time.Second

// Process is a running `proxy serve`.
type Process struct {
	// Addr is where clients connect, and URL the admin listener, with no last slash.
	Addr, URL string
	Pid       int
	// Token is the admin token, which Get and Call send.
	Token string

	janitor *janitor.Janitor
}

// Start runs `binary serve` before the server of account, and waits until it
// is ready. An account without a User makes a plain relay, and one without an
// Addr leaves the backend to a settings file. flags come last on
// the command line, and env is added to the environment.
func Start(ctx context.Context, binary string, account dbserver.Login, flags, env []string) (*Process, error) {
	addr, err := dbserver.FreeAddr()
	if err != nil {
		return nil, err
	}
	admin, err := dbserver.FreeAddr()
	if err != nil {
		return nil, err
	}
	keeper, err := janitor.New("planwright-proxy")
	if err != nil {
		return nil, err
	}
	p := &Process{Addr: addr, URL: "http://" + admin, janitor: keeper}
	serve := exec.Command(binary, "serve", "--listen", addr, "--admin", admin, "--user", account.User)
	if account.Addr != "" {
		serve.Args = append(serve.Args, "--backend", account.Addr)
	}
	serve.Args = append(serve.Args, flags...)
	serve.Env = append(os.Environ(), "PLANWRIGHT_PASSWORD="+account.Password, "PLANWRIGHT_STATE_DIR="+keeper.Dir)
	serve.Env = append(serve.Env, env...)
	if err = keeper.Start(serve, p.logPath()); err == nil {
		p.Pid = serve.Process.Pid
		err = p.awaitReady(ctx)
	}
	p.Token = cmp.Or(tokenfile.Find(ctx, keeper.Dir, admin), lastValue(serve.Env, "PLANWRIGHT_ADMIN_TOKEN"))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting %s: %w\n%s", binary, err, p.Log()), p.Close())
	}
	return p, nil
}

func lastValue(env []string, name string) (value string) {
	for _, entry := range env {
		if rest, found := strings.CutPrefix(entry, name+"="); found {
			value = rest
		}
	}
	return value
}

// Link returns the address that opens the page signed in.
func (p *Process) Link() string { return p.URL + "/#token=" + url.QueryEscape(p.Token) }

// Log returns what the proxy has written so far.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.logPath()) // A missing log is an empty one.
	return string(log)
}

// Signal sends a signal and does not wait.
func (p *Process) Signal(signal syscall.Signal) error { return syscall.Kill(p.Pid, signal) }

// Exited is closed once the proxy has ended.
func (p *Process) Exited() <-chan struct{} { return p.janitor.Exited() }

// Stop sends SIGTERM unless the proxy has ended, and returns its exit status.
func (p *Process) Stop() int { return p.janitor.End(syscall.SIGTERM) }

// Close kills the proxy and removes its files.
func (p *Process) Close() error {
	for _, path := range tokenfile.Paths(context.Background(), "", strings.TrimPrefix(p.URL, "http://")) {
		_ = os.Remove(path)
	}
	return p.janitor.Close()
}

// Get returns the body of an admin route. Any status but 200 is an error.
func (p *Process) Get(ctx context.Context, route string) ([]byte, error) {
	return p.Call(ctx, http.MethodGet, route, "")
}

// Call is Get for any method, with content in JSON.
func (p *Process) Call(ctx context.Context, method, route, content string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, p.URL+route, strings.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+p.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s: %s", method, route, response.Status, body)
	}
	return body, err
}

// Metric returns the sum of the series whose name and labels start with prefix.
func (p *Process) Metric(ctx context.Context, prefix string) (sum float64, err error) {
	page, err := p.Get(ctx, "/metrics")
	if err != nil {
		return 0, err
	}
	err = fmt.Errorf("/metrics has no %s", prefix)
	for line := range strings.SplitSeq(string(page), "\n") {
		if strings.HasPrefix(line, prefix) {
			var value float64
			if value, err = strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64); err != nil {
				return 0, err
			}
			sum += value
		}
	}
	return sum, err
}

// Shapes returns the answer of /api/queries.
func (p *Process) Shapes(ctx context.Context) ([]registry.Summary, error) {
	body, err := p.Get(ctx, "/api/queries")
	if err != nil {
		return nil, err
	}
	var shapes []registry.Summary
	err = json.Unmarshal(body, &shapes)
	return shapes, err
}

// ShapeOf runs send, which must be the only traffic, and returns the account
// of the shape that it used; of several, the one with the longest text. That is
// empty if the proxy opened none.
func (p *Process) ShapeOf(ctx context.Context, send func() error) (registry.Summary, error) {
	before, err := p.Shapes(ctx)
	if err != nil {
		return registry.Summary{}, err
	}
	calls := map[string]uint64{}
	for _, shape := range before {
		calls[shape.Digest] = shape.Calls
	}
	if err := send(); err != nil {
		return registry.Summary{}, err
	}
	// A call is booked only after its answer has been passed on.
	for range 20 {
		time.Sleep(2 * time.Millisecond)
		after, err := p.Shapes(ctx)
		if err != nil {
			return registry.Summary{}, err
		}
		used := slices.DeleteFunc(after, func(shape registry.Summary) bool { return shape.Calls == calls[shape.Digest] })
		if len(used) > 0 {
			return slices.MaxFunc(used, func(a, b registry.Summary) int { return len(a.Text) - len(b.Text) }), nil
		}
	}
	return registry.Summary{}, nil
}

func (p *Process) logPath() string { return filepath.Join(p.janitor.Dir, "log") }

func (p *Process) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for {
		_, err := p.Get(ctx, "/readyz")
		// The server's health is the last thing checked, and some tests want it bad.
		if err == nil || strings.Contains(err.Error(), "not ready: the server") {
			return nil
		}
		select {
		case <-p.Exited():
			return errors.New("it exited")
		case <-ctx.Done():
			return err
		case <-time.After(20 * time.Millisecond):
		}
	}
}
