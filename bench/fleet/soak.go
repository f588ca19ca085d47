package fleet

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/planwright/planwright/bench/internal/harness"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/rewrite"
)

// SoakCommand is `bench fleet-soak`.
func SoakCommand(flags *flag.FlagSet) harness.Run {
	var programs harness.Programs
	programs.AddFlags(flags)
	duration := flags.Duration("duration", 10*time.Minute, "how long to run at least")
	return func(ctx context.Context, site *harness.Site) error {
		if err := site.Open(ctx, "", programs.Release); err != nil {
			return err
		}
		summary, err := runSoak(ctx, site, programs, *duration)
		fmt.Println(summary)
		return err
	}
}

// soak kills proxies and their store, while clients query and operators give controls.
type soak struct {
	rig
	store   *dbserver.Server
	proxies [3]atomic.Pointer[mortal]

	statements, shapes, proxyKills, storeKills atomic.Int64

	mu           sync.Mutex
	acknowledged []promise
	failures     []error
}

type mortal struct {
	member
	scope  harness.Scope
	killed atomic.Bool
}

// promise is something that was acknowledged. Its subject is a shape's route, or a rule's name.
type promise struct{ kind, subject string }

var promiseKinds = []string{"block", "reset", "quarantine", "rule"}

func runSoak(ctx context.Context, site *harness.Site, programs harness.Programs, duration time.Duration) (summary string, err error) {
	var store harness.Site
	defer store.Close()
	if err := errors.Join(store.Open(ctx, "", programs.Release), harness.Exec(ctx, site.Root,
		"CREATE TABLE t (id INT PRIMARY KEY, g INT NOT NULL)", "INSERT INTO t VALUES (1, 1), (2, 2), (3, 3), (4, 4)")); err != nil {
		return "", err
	}
	s := &soak{store: store.Server, rig: rig{
		binary: programs.Binary, client: site.Login, own: site.Login, store: store.Login,
		flags: []string{"--mode", "rewrite", "--force", "--shadow-sample", "0.2"},
		// A shape that was reset may be evicted, and could then not be checked.
		env: []string{"PLANWRIGHT_LEDGER_MAX_SHAPES=1000000", "PLANWRIGHT_SHADOW_MAX_SHAPES=1000000"},
	}}
	defer s.killAll()
	if err := s.replaceAll(ctx); err != nil {
		return "", err
	}
	running, stop := context.WithCancel(ctx)
	var workers sync.WaitGroup
	for i := range s.proxies {
		workers.Go(func() { s.sendTraffic(running, i) })
		workers.Go(func() { s.operate(running, i) })
	}
	s.fail(s.wreak(running, duration))
	stop()
	workers.Wait()
	// What holds on the survivors may be only in their memory.
	s.fail(s.verify(ctx))
	s.killAll()
	s.store.Kill()
	if err := errors.Join(s.store.Restart(ctx), s.replaceAll(ctx)); err != nil {
		return "", err
	}
	s.fail(s.verify(ctx))
	return fmt.Sprintf("%d kills of a proxy and %d of the store; %d statements; acknowledged: %v; %d failures",
		s.proxyKills.Load(), s.storeKills.Load(), s.statements.Load(), s.counts(), len(s.failures)), errors.Join(s.failures[:min(len(s.failures), 10)]...)
}

func (s *soak) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.failures = append(s.failures, err)
	}
}

func (s *soak) counts() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	counts := map[string]int{}
	for _, p := range s.acknowledged {
		counts[p.kind]++
	}
	return counts
}

func (s *soak) kill(i int) {
	if p := s.proxies[i].Load(); p != nil && !p.killed.Swap(true) {
		s.fail(p.Signal(syscall.SIGKILL))
		p.scope.Close()
	}
}

func (s *soak) killAll() {
	for i := range s.proxies {
		s.kill(i)
	}
}

func (s *soak) replace(ctx context.Context, i int) (err error) {
	s.kill(i)
	p := new(mortal)
	if p.member, err = s.start(ctx, &p.scope, 2); err != nil {
		p.scope.Close()
		return err
	}
	s.proxies[i].Store(p)
	return nil
}

func (s *soak) replaceAll(ctx context.Context) (err error) {
	for i := range s.proxies {
		err = errors.Join(err, s.replace(ctx, i))
	}
	return err
}

// wreak goes on past the duration until each kind of promise has been made and has met a kill.
// Every second proxy is started while the store is down.
func (s *soak) wreak(ctx context.Context, duration time.Duration) error {
	const patience = 2 * time.Minute
	for start, round := time.Now(), 0; harness.Pause(ctx, 200*time.Millisecond+rand.N(2*time.Second)); round++ {
		last := round%2 == 1 && time.Since(start) > duration && len(s.counts()) == len(promiseKinds)
		if round%2 == 1 {
			s.store.Kill()
			s.storeKills.Add(1)
		}
		s.proxyKills.Add(1)
		err := s.replace(ctx, rand.N(len(s.proxies)))
		if round%2 == 1 {
			err = errors.Join(err, s.store.Restart(ctx))
		}
		if err != nil || last {
			return err
		}
		if time.Since(start) > duration+patience {
			return fmt.Errorf("of %v, only these were ever acknowledged: %v", promiseKinds, s.counts())
		}
	}
	return ctx.Err()
}

func shapeText(number int64) string {
	return fmt.Sprintf("SELECT COUNT(*) AS c%d FROM t WHERE g = 1 OR g = 2 OR g = 3", number)
}

// ask excuses an error only if the client's own proxy was killed.
func (s *soak) ask(p *mortal, shape int64) {
	var count int
	switch err := p.pool.QueryRowContext(context.Background(), shapeText(shape)).Scan(&count); {
	case err == nil && count != 3:
		s.fail(fmt.Errorf("a client got %d for 3", count))
	case err == nil:
		s.statements.Add(1)
	case !p.killed.Load():
		s.fail(fmt.Errorf("a client's statement failed: %w", err))
	}
}

// sendTraffic calls the newest shapes, so that all proxies write evidence on those that are getting controls.
func (s *soak) sendTraffic(ctx context.Context, i int) {
	for harness.Pause(ctx, 5*time.Millisecond) {
		s.ask(s.proxies[i].Load(), max(s.shapes.Load()-rand.Int64N(6), 0))
	}
}

func (s *soak) operate(ctx context.Context, i int) {
	for turn := i; harness.Pause(ctx, 50*time.Millisecond); turn++ {
		if made, ok := s.control(ctx, s.proxies[i].Load(), promiseKinds[turn%len(promiseKinds)]); ok {
			s.mu.Lock()
			s.acknowledged = append(s.acknowledged, made)
			s.mu.Unlock()
		}
	}
}

// control gives a new shape a control. A refusal is no fault, and promises nothing.
func (s *soak) control(ctx context.Context, p *mortal, kind string) (made promise, acknowledged bool) {
	shape := s.shapes.Add(1)
	route := "/api/queries/" + sqltext.Digest(s.client.Database, []byte(shapeText(shape)), sqltext.Dialect{})
	call := func(on *mortal, method, route, body string) bool {
		_, err := on.Call(ctx, method, route, body)
		return err == nil
	}
	switch kind {
	case "block":
		return promise{kind, route}, call(p, http.MethodPost, route+"/block", "")
	case "reset":
		other := s.proxies[rand.N(len(s.proxies))].Load()
		return promise{kind, route}, call(p, http.MethodPost, route+"/block", "") && call(other, http.MethodPost, route+"/reset", "")
	case "rule":
		// The traffic's own rule stays on.
		rules := slices.DeleteFunc(rewrite.Names(), func(name string) bool { return name == "convert_or_to_in" })
		name := rules[int(shape)%len(rules)]
		return promise{kind, name}, call(p, http.MethodPut, "/api/rules/"+name, `{"enabled": false}`)
	}
	// A wrong proposal earns a real quarantine. The proxy's next control that is acknowledged vouches for all before it.
	s.ask(p, shape)
	wrong := strings.NewReplacer("1 OR", ":1 AND", "2 OR", ":2 AND", "= 3", "= :3").Replace(shapeText(shape))
	if !call(p, http.MethodPost, route+"/proposals", fmt.Sprintf(`{"sql": %q}`, wrong)) {
		return made, false
	}
	made = promise{kind, route}
	for start := time.Now(); !made.holds(ctx, p.member); s.ask(p, shape) {
		if p.killed.Load() || !harness.Pause(ctx, 20*time.Millisecond) || time.Since(start) > 5*time.Second {
			return made, false
		}
	}
	return made, call(p, http.MethodPost, fmt.Sprintf("/api/queries/%016x/block", shape), "")
}

func (p promise) holds(ctx context.Context, m member) bool {
	if p.kind == "rule" {
		rules, _ := get[[]registry.Rule](ctx, m, "/api/rules")
		return slices.ContainsFunc(rules, func(rule registry.Rule) bool { return rule.Name == p.subject && !rule.Enabled })
	}
	shape, err := get[registry.Detail](ctx, m, p.subject)
	if p.kind == "quarantine" {
		return len(shape.Proposals) == 1 && shape.Proposals[0].State == registry.Quarantined
	}
	return err == nil && (shape.State == registry.Blocked) == (p.kind == "block")
}

// verify gives each proxy time to reach the store again.
func (s *soak) verify(ctx context.Context) error {
	for i := range s.proxies {
		start := time.Now()
		for _, p := range s.acknowledged {
			for !p.holds(ctx, s.proxies[i].Load().member) {
				if !harness.Pause(ctx, 50*time.Millisecond) || time.Since(start) > 2*time.Minute {
					return fmt.Errorf("an acknowledged %s is lost on proxy %d: see %s", p.kind, i, p.subject)
				}
			}
		}
	}
	return nil
}
