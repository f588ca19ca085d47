// Package tenants spreads traffic over many schemas of the same ten tables, with
// every setting at its default. It measures how many calls of a report are
// rewritten in the end, and what the proxy then uses when idle.
package tenants

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"time"

	"github.com/planwright/planwright/bench/internal/gauge"
	"github.com/planwright/planwright/bench/internal/harness"
	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/internal/testkit/proxyproc"
)

// The targets.
const leastRewritten, mostIdle = 0.9, 0.02

type options struct {
	harness.Programs
	addr, prefix, keep string
	tenants            int
	rate               float64
	duration, idle     time.Duration
	proxyFlags, others []string
	sizeOf             func(tenant int) (customers, orders int)
}

// Command is `bench tenants`.
func Command(flags *flag.FlagSet) harness.Run {
	o := options{sizeOf: sizeOf, others: others}
	o.AddFlags(flags)
	flags.StringVar(&o.addr, "addr", "", "a running server that lets root in, in place of a private one")
	flags.StringVar(&o.keep, "keep", "", "name the schemas with this `prefix`, and leave them on -addr for the next run")
	flags.IntVar(&o.tenants, "tenants", 2000, "how many schemas")
	flags.Float64Var(&o.rate, "rate", 20, "requests a second, each a report and the eight point selects for one tenant at random")
	flags.DurationVar(&o.duration, "duration", 5*time.Minute, "how long traffic runs; the last fifth counts")
	flags.DurationVar(&o.idle, "idle", time.Minute, "how long the idle proxy is measured")
	return func(ctx context.Context, site *harness.Site) error {
		if o.proxyFlags = flags.Args(); o.tenants < 1 || !(o.rate > 0) || o.duration <= 0 || o.idle <= 0 {
			return errors.New("-tenants, -rate, -duration and -idle must be above 0")
		}
		r, err := o.open(ctx, site)
		if err != nil {
			return err
		}
		return r.measure(ctx)
	}
}

// rig is the loaded server, a proxy, and one connection to each.
type rig struct {
	*options
	proxy          *proxyproc.Process
	client, direct *sql.DB
	random         *rand.Rand
}

func (o *options) open(ctx context.Context, site *harness.Site) (*rig, error) {
	if err := site.Open(ctx, o.addr, o.Release, harness.LargeBufferPool); err != nil {
		return nil, err
	}
	if o.prefix = o.keep; o.keep == "" {
		if o.prefix = dbserver.UniqueName(); o.addr != "" {
			site.OnClose(func() error { return o.drop(site.Root) })
		}
	}
	if err := o.load(ctx, site.Root); err != nil {
		return nil, err
	}
	all := site.Login
	all.Database = o.prefix + "%"
	own, err := site.CreateAccount(ctx, site.Root, all, "SELECT, SHOW VIEW")
	if err != nil {
		return nil, err
	}
	r, login := &rig{options: o, random: rand.New(rand.NewPCG(1, 2))}, own.Login
	login.Database = ""
	if r.proxy, err = site.StartProxy(ctx, o.Binary, login, o.proxyFlags, nil); err != nil {
		return nil, err
	}
	if r.direct, err = site.Connect(login, 1); err != nil {
		return nil, err
	}
	r.client, err = site.Connect(login.Via(r.proxy.Addr), 1)
	return r, err
}

// request returns the time of its report. With check, it compares the answer with the server's own.
func (r *rig) request(ctx context.Context, tenant int, check bool) (time.Duration, error) {
	use, query := "USE "+r.database(tenant), fmt.Sprintf(report, r.random.IntN(5))
	if err := harness.Exec(ctx, r.client, use); err != nil {
		return 0, err
	}
	start := time.Now()
	got, err := dbserver.Ask(ctx, r.client, query)
	took := time.Since(start)
	for _, table := range r.others {
		if err == nil {
			err = harness.Exec(ctx, r.client, fmt.Sprintf("SELECT body FROM %s WHERE id = %d", table, r.random.IntN(100)))
		}
	}
	if err != nil || !check {
		return took, err
	}
	if err := harness.Exec(ctx, r.direct, use); err != nil {
		return 0, err
	}
	want, err := dbserver.Ask(ctx, r.direct, query)
	if err == nil && !reflect.DeepEqual(got, want) {
		err = fmt.Errorf("%s got another answer through the proxy", r.database(tenant))
	}
	return took, err
}

func (r *rig) rewritten(ctx context.Context) (float64, error) {
	return r.proxy.Metric(ctx, `planwright_statements_total{outcome="rewritten"`)
}

// traffic runs one stretch, and returns the share of its reports that were rewritten.
func (r *rig) traffic(ctx context.Context, stretch time.Duration) (share float64, times []time.Duration, err error) {
	const checkEvery = 20
	before, err := r.rewritten(ctx)
	for start := time.Now(); err == nil && time.Since(start) < stretch; {
		var took time.Duration
		took, err = r.request(ctx, r.random.IntN(r.tenants), len(times)%checkEvery == 0)
		times = append(times, took)
		harness.Pause(ctx, time.Duration(float64(len(times))/r.rate*float64(time.Second))-time.Since(start))
	}
	if err != nil {
		return 0, nil, err
	}
	after, err := r.rewritten(ctx)
	return (after - before) / float64(len(times)), times, err
}

// during returns the share of a core that the proxy uses while work runs.
func (r *rig) during(work func() error) (float64, error) {
	start := time.Now()
	before, err := gauge.CPU(r.proxy.Pid)
	if err == nil {
		err = work()
	}
	after, failure := gauge.CPU(r.proxy.Pid)
	return float64(after-before) / float64(time.Since(start)), errors.Join(err, failure)
}

func (r *rig) measure(ctx context.Context) error {
	const stretches, settling = 5, 15 * time.Second
	var share float64
	fmt.Println("until    reports  rewritten  median    proxy's CPU  background work so far")
	for stretch := range stretches {
		var times []time.Duration
		cpu, err := r.during(func() (err error) { share, times, err = r.traffic(ctx, r.duration/stretches); return err })
		busy, failure := r.proxy.Metric(ctx, "planwright_shadow_busy_seconds_total")
		if err = errors.Join(err, failure); err != nil {
			return err
		}
		fmt.Printf("%-8s %-8d %5.1f%%     %-9s %4.1f%%        %.1f s\n", r.duration/stretches*time.Duration(stretch+1), len(times), 100*share,
			harness.Median(times).Round(10*time.Microsecond), 100*cpu, busy)
	}
	harness.Pause(ctx, settling)
	idle, err := r.during(func() error { harness.Pause(ctx, r.idle); return ctx.Err() })
	resident, failure := gauge.Resident(r.proxy.Pid)
	if err = errors.Join(err, failure); err != nil {
		return err
	}
	fmt.Printf("idle: %.2f%% of a core, %d MB resident\n", 100*idle, resident>>20)
	if share < leastRewritten || idle >= mostIdle {
		return fmt.Errorf("a target is missed: %.0f%% rewritten in the last stretch, and under %.0f%% of a core when idle", 100*leastRewritten, 100*mostIdle)
	}
	return nil
}
