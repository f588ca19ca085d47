package fleet

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/planwright/planwright/bench/internal/harness"
	"github.com/planwright/planwright/bench/workload"
	"github.com/planwright/planwright/internal/registry"
)

// The targets.
const (
	mostCost  = 1.5
	mostDelay = 2 * time.Second
)

type options struct {
	harness.Programs
	proxies, calls int
	scale, budget  float64
	length         time.Duration
}

// Command is `bench fleet`.
func Command(flags *flag.FlagSet) harness.Run {
	var opts options
	opts.AddFlags(flags)
	flags.IntVar(&opts.proxies, "proxies", 20, "the size of the fleet, from 2 to 100")
	flags.IntVar(&opts.calls, "calls", 3000, "how many of the shop's queries are sent in each run")
	flags.DurationVar(&opts.length, "duration", 2*time.Minute, "the time over which they are spread, under nine minutes")
	flags.Float64Var(&opts.scale, "scale", 0.05, "the shop's scale")
	flags.Float64Var(&opts.budget, "budget", 0.05, "shadow.budget, under 1")
	return opts.run
}

// result is what a fleet of one size did.
type result struct {
	// The proxies' times are in seconds: in comparisons and searches, in all
	// background work, and in all their own statements by the server's count.
	comparing, busy, onServer float64
	verdicts                  uint64
	promoted                  int
	rewritten                 float64
	elapsed                   time.Duration
	loaded, idle              rates
	delays                    []time.Duration
}

func (opts *options) run(ctx context.Context, site *harness.Site) error {
	if opts.proxies < 2 || opts.proxies > 100 || opts.calls < 1 || opts.length >= 9*time.Minute || !(opts.budget < 1) {
		return errors.New("-proxies must be from 2 to 100, -calls at least 1, -duration under 9m and -budget under 1")
	}
	if err := site.Open(ctx, "", opts.Release, "--performance-schema=ON"); err != nil {
		return err
	}
	if err := workload.LoadShop(ctx, site.Root, opts.scale, nil); err != nil {
		return err
	}
	storeServer, err := site.StartServer(ctx, opts.Release, "--innodb-flush-log-at-trx-commit=1")
	if err != nil {
		return err
	}
	fmt.Printf("%s, the shop at scale %g, %d calls\n\n", site.Version, opts.scale, opts.calls)
	fmt.Println("| Proxies | Run | Comparisons | Their time | All background work | All own statements | Shapes promoted | Calls rewritten |\n|---|---|---|---|---|---|---|---|")
	var results []result
	for _, proxies := range []int{1, opts.proxies} {
		r, err := opts.measure(ctx, site, storeServer.Addr, proxies)
		if err != nil {
			return err
		}
		fmt.Printf("| %d | %v | %d | %.1f s | %.1f s | %.1f s | %d | %.0f%% |\n",
			proxies, r.elapsed.Round(time.Second), r.verdicts, r.comparing, r.busy, r.onServer, r.promoted, 100*r.rewritten)
		results = append(results, r)
	}
	one, many := results[0], results[1]
	cost, delay := many.comparing/one.comparing, slices.Max(many.delays)
	fmt.Printf("\nComparisons cost %.2f times one proxy's.\nA block reached all in %v at the median of %d, and in %v at worst.\n",
		cost, harness.Median(many.delays).Round(time.Millisecond), len(many.delays), delay.Round(time.Millisecond))
	fmt.Println("\n| The store, each second | Statements | Write transactions | KB sent | KB received |\n|---|---|---|---|---|")
	fmt.Printf("| 1 proxy, under traffic | %v |\n| %d proxies, under traffic | %v |\n| %[2]d proxies, at rest | %[4]v |\n", one.loaded, opts.proxies, many.loaded, many.idle)
	if !(cost <= mostCost) || delay > mostDelay {
		return fmt.Errorf("the targets are %g times and %v", mostCost, mostDelay)
	}
	return nil
}

func (opts *options) measure(ctx context.Context, site *harness.Site, storeAddr string, proxies int) (r result, err error) {
	var store harness.Site
	defer store.Close()
	if err := store.Open(ctx, storeAddr, ""); err != nil {
		return r, err
	}
	own, err := store.CreateAccount(ctx, site.Root, site.Login, "SELECT, SHOW VIEW")
	if err != nil {
		return r, err
	}
	shared := rig{binary: opts.Binary, client: site.Login, own: own.Login, store: store.Login, env: []string{fmt.Sprint("PLANWRIGHT_SHADOW_BUDGET=", opts.budget)}}
	members := make([]member, proxies)
	for i := range members {
		if members[i], err = shared.start(ctx, &store.Scope, 1); err != nil {
			return r, err
		}
	}
	start := time.Now()
	if r.loaded, err = ratesDuring(ctx, store.Root, func() error { return opts.send(ctx, members, opts.calls) }); err != nil {
		return r, err
	}
	r.elapsed = time.Since(start)
	if err := r.read(ctx, members); err != nil {
		return r, err
	}
	err = site.Root.QueryRowContext(ctx, "SELECT SUM(sum_timer_wait) / 1e12 FROM performance_schema.events_statements_summary_by_user_by_event_name "+
		"WHERE user = ?", own.User).Scan(&r.onServer)
	if err != nil || proxies == 1 {
		return r, err
	}
	if r.delays, err = opts.timeBlocks(ctx, members); err != nil {
		return r, err
	}
	// Passthrough mode ends the comparisons that are still queued.
	if _, err := members[0].Call(ctx, http.MethodPut, "/api/mode", `{"mode": "passthrough"}`); err != nil {
		return r, err
	}
	harness.Pause(ctx, 2*mostDelay)
	r.idle, err = ratesDuring(ctx, store.Root, func() error { harness.Pause(ctx, 10*time.Second); return ctx.Err() })
	return r, err
}

// send makes the same calls at the same pace for a fleet of any size, each through the next proxy.
func (opts *options) send(ctx context.Context, members []member, calls int) error {
	queries, random, start := workload.Queries(), rand.New(rand.NewPCG(1, 1)), time.Now()
	for call := range calls {
		harness.Pause(ctx, time.Until(start.Add(opts.length*time.Duration(call)/time.Duration(opts.calls))))
		if err := harness.Exec(ctx, members[call%len(members)].pool, queries[random.IntN(len(queries))].SQL); err != nil {
			return err
		}
	}
	return nil
}

func (r *result) read(ctx context.Context, members []member) error {
	var rewritten, all float64
	for _, m := range members {
		for metric, sum := range map[string]*float64{
			"planwright_shadow_busy_seconds_total": &r.busy, `planwright_statements_total{outcome="rewritten"`: &rewritten, "planwright_statements_total": &all,
		} {
			value, err := m.Metric(ctx, metric)
			if err != nil {
				return err
			}
			*sum += value
		}
	}
	fleet, fleetErr := get[registry.Fleet](ctx, members[0], "/api/fleet")
	promoted, err := get[[]registry.Summary](ctx, members[0], "/api/queries?state=promoted")
	t := fleet.Totals
	r.comparing, r.verdicts, r.promoted, r.rewritten = t.ComparingSeconds, t.Match+t.Mismatch+t.Inconclusive, len(promoted), rewritten/all
	return errors.Join(fleetErr, err)
}

// timeBlocks blocks the costliest shapes under traffic, each on another proxy, and times each until the last proxy shows it.
func (opts *options) timeBlocks(ctx context.Context, members []member) (delays []time.Duration, err error) {
	shapes, err := get[[]registry.Summary](ctx, members[0], "/api/queries?limit=20")
	if err != nil {
		return nil, err
	}
	sending, stop := context.WithCancel(ctx)
	sent := make(chan error)
	go func() { sent <- opts.send(sending, members, opts.calls) }()
	defer func() {
		stop()
		<-sent
	}()
	for i, shape := range shapes {
		route, start := "/api/queries/"+shape.Digest, time.Now()
		if _, err := members[i%len(members)].Call(ctx, http.MethodPost, route+"/block", ""); err != nil {
			return nil, err
		}
		for _, m := range members {
			for got, _ := get[registry.Summary](ctx, m, route); got.State != registry.Blocked; got, _ = get[registry.Summary](ctx, m, route) {
				if !harness.Pause(ctx, 10*time.Millisecond) || time.Since(start) > time.Minute {
					return nil, errors.New("a block did not reach every proxy")
				}
			}
		}
		delays = append(delays, time.Since(start))
	}
	return delays, nil
}

// rates are those of counters, for each second.
type rates [len(counters)]float64

var counters = [...]string{"Questions", "Com_begin", "Bytes_sent", "Bytes_received"}

func (r rates) String() string {
	return fmt.Sprintf("%.1f | %.1f | %.1f | %.1f", r[0], r[1], r[2]/1000, r[3]/1000)
}

func ratesDuring(ctx context.Context, root *sql.DB, work func() error) (r rates, err error) {
	add := func(sign float64) (err error) {
		for i, name := range counters {
			var value float64
			err = errors.Join(err, root.QueryRowContext(ctx, "SHOW GLOBAL STATUS LIKE '"+name+"'").Scan(new(string), &value))
			r[i] += sign * value
		}
		return err
	}
	start := time.Now()
	err = errors.Join(add(-1), work(), add(1))
	for i := range r {
		r[i] /= time.Since(start).Seconds()
	}
	return r, err
}
