// Command tracing measures what sampled tracing costs in throughput. It sends
// point selects, on which the proxy's own work weighs most, through three
// proxies in short turns. Two have tracing off, so their difference is the noise.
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

	"github.com/planwright/planwright/internal/dbserver"
)

const tableRows = 1000

type options struct {
	binary, release string
	sample          float64
	rounds, clients int
	turn            time.Duration
}

func main() {
	var opts options
	flag.StringVar(&opts.binary, "proxy", "bin/proxy", "the proxy's binary")
	flag.StringVar(&opts.release, "server", "mysql-8.4", "the server to start")
	flag.Float64Var(&opts.sample, "sample", 0.01, "the share of statements that are traced")
	flag.IntVar(&opts.rounds, "rounds", 60, "how many turns each proxy gets")
	flag.IntVar(&opts.clients, "clients", 16, "how many connections send at once")
	flag.DurationVar(&opts.turn, "turn", 500*time.Millisecond, "how long a turn lasts")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, opts)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "tracing:", err)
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
	login, err := createTable(ctx, server.Addr)
	if err != nil {
		return err
	}
	collector := newCollector()
	defer collector.Close()
	traced := &contender{name: fmt.Sprintf("%g%% sampled", 100*opts.sample), env: collector.environment(opts.sample)}
	contenders := []*contender{{name: "off"}, {name: "off again"}, traced}
	for _, c := range contenders {
		defer c.close()
		if err := c.start(ctx, opts, login); err != nil {
			return err
		}
	}
	for round := range opts.rounds {
		for i := range contenders {
			if err := contenders[(round+i)%len(contenders)].takeTurn(ctx, opts); err != nil {
				return err
			}
		}
	}
	traced.proxy.Stop() // flushes
	report(opts, contenders)
	fmt.Printf("\nThe collector got spans of %d of %d statements.\n", collector.statements.Load(), traced.sent)
	return nil
}

func createTable(ctx context.Context, addr string) (dbserver.Login, error) {
	login := dbserver.Login{Addr: addr, User: "root", Database: "tracing"}
	db, err := dbserver.CreateDatabase(ctx, addr, login.Database)
	if err != nil {
		return login, err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, "CREATE TABLE items (id INT PRIMARY KEY, name CHAR(32))"); err != nil {
		return login, err
	}
	insert := []byte("INSERT INTO items VALUES ")
	for id := range tableRows {
		insert = fmt.Appendf(insert, "(%d, 'item %[1]d'),", id)
	}
	_, err = db.ExecContext(ctx, string(insert[:len(insert)-1]))
	return login, err
}

// report sets each turn against that of the first proxy in the same round.
func report(opts options, contenders []*contender) {
	fmt.Printf("%s, point selects from %d connections, %d turns of %v\n\n", opts.release, opts.clients, opts.rounds, opts.turn)
	fmt.Printf("%-14s %14s   %s\n", "Tracing", "Statements/s", "Against off: median (quartiles)")
	for _, c := range contenders {
		changes := make([]float64, opts.rounds)
		for round := range changes {
			changes[round] = 100 * (c.rates[round]/contenders[0].rates[round] - 1)
		}
		fmt.Printf("%-14s %14.0f   %+.1f%% (%+.1f%% to %+.1f%%)\n",
			c.name, quantile(c.rates, 0.5), quantile(changes, 0.5), quantile(changes, 0.25), quantile(changes, 0.75))
	}
}

func quantile(values []float64, share float64) float64 {
	return slices.Sorted(slices.Values(values))[int(share*float64(len(values)))]
}
