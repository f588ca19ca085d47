// Command shadow measures what shadow mode, at its defaults, costs clients in
// throughput. One proxy is switched between modes in turns, under a load that
// keeps the machine busy. Passthrough runs twice, so its difference is the noise.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/planwright/planwright/bench/workload"
	"github.com/planwright/planwright/internal/dbserver"
	"github.com/planwright/planwright/internal/proxyproc"
)

type options struct {
	binary, release string
	rounds, clients int
	turn            time.Duration
}

func main() {
	var opts options
	flag.StringVar(&opts.binary, "proxy", "bin/proxy", "the proxy's binary")
	flag.StringVar(&opts.release, "server", "mysql-8.4", "the server to start")
	flag.IntVar(&opts.rounds, "rounds", 9, "how many turns each mode gets")
	flag.IntVar(&opts.clients, "clients", 8, "how many connections send at once")
	flag.DurationVar(&opts.turn, "turn", 4*time.Second, "how long a turn lasts")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, opts)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "shadow:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, opts options) error {
	if opts.rounds < 1 || opts.clients < 1 || opts.turn <= 0 {
		return errors.New("-rounds, -clients and -turn must be above 0")
	}
	install, err := dbserver.Find(ctx, dbserver.Release(opts.release))
	if err != nil {
		return err
	}
	server, err := install.Start(ctx)
	if err != nil {
		return err
	}
	defer server.Close()
	login := dbserver.Login{Addr: server.Addr, User: "root", Database: "shop"}
	direct, err := dbserver.CreateDatabase(ctx, login.Addr, login.Database)
	if err != nil {
		return err
	}
	defer direct.Close()
	if err := workload.LoadShop(ctx, direct, workload.SmallScale, nil); err != nil {
		return err
	}
	l := &load{options: opts}
	if l.proxy, err = proxyproc.Start(ctx, opts.binary, login, []string{"--mode", "shadow"}, nil); err != nil {
		return err
	}
	defer l.proxy.Close()
	if l.pool, err = login.Via(l.proxy.Addr).OpenForShop(); err != nil {
		return err
	}
	defer l.pool.Close()
	l.pool.SetMaxIdleConns(opts.clients)
	return measure(ctx, l)
}

func measure(ctx context.Context, l *load) error {
	if err := l.prepare(ctx); err != nil {
		return err
	}
	modes := []string{"passthrough", "passthrough", "shadow"}
	rates := make([][]float64, len(modes))
	for round := range l.rounds {
		for turn := range modes {
			i := (round + turn) % len(modes)
			rate, err := l.takeTurn(ctx, modes[i])
			if err != nil {
				return err
			}
			rates[i] = append(rates[i], rate)
		}
	}
	if err := l.resetVerdicts(ctx); err != nil {
		return err
	}
	fmt.Printf("%s, %d connections, %d turns of %v; one statement in %d is one of %d shop queries, the rest are point selects\n\n",
		l.release, l.clients, l.rounds, l.turn, reportEvery, len(l.reports))
	fmt.Printf("%-12s %14s   %s\n", "Mode", "Statements/s", "Against passthrough: median (quartiles)")
	for i, mode := range modes {
		changes := make([]float64, l.rounds)
		for round := range changes {
			changes[round] = 100 * (rates[i][round]/rates[0][round] - 1)
		}
		fmt.Printf("%-12s %14.0f   %+.1f%% (%+.1f%% to %+.1f%%)\n",
			mode, quantile(rates[i], 0.5), quantile(changes, 0.5), quantile(changes, 0.25), quantile(changes, 0.75))
	}
	fmt.Printf("\n%d comparisons were made.\n", l.comparisons)
	if l.comparisons == 0 {
		return errors.New("nothing was compared, so the figures say nothing; use longer turns")
	}
	return nil
}

func quantile(values []float64, share float64) float64 {
	return slices.Sorted(slices.Values(values))[int(share*float64(len(values)))]
}
