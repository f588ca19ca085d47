// Package demo starts a private server with the shop, puts the proxy before
// it, and shows what the proxy does to a few queries.
package demo

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"net"
	"time"

	"github.com/planwright/planwright/bench/internal/harness"
	"github.com/planwright/planwright/bench/workload"
	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/internal/testkit/proxyproc"
)

const database = "shop"

type demo struct {
	binary, release   string
	picture, chromium string
	scale             float64
	exit              bool

	install dbserver.Install
	// account is the proxy's own, and client the application's.
	account, client dbserver.Login
	proxy           *proxyproc.Process
	direct, proxied *sql.DB
}

// Command is `bench demo`.
func Command(flags *flag.FlagSet) harness.Run {
	var d demo
	flags.StringVar(&d.binary, "proxy", "bin/proxy", "the proxy's binary")
	flags.StringVar(&d.release, "server", "", "mysql-8.4 or mariadb (default: the first that is installed)")
	flags.Float64Var(&d.scale, "scale", 1, "the shop's scale, 0.02 to 3")
	flags.BoolVar(&d.exit, "exit", false, "exit after the tour, and do not wait for Ctrl-C")
	flags.StringVar(&d.picture, "picture", "", "save the overview to this PNG file after some traffic, and exit")
	flags.StringVar(&d.chromium, "chromium", "chromium", "the browser that takes the picture")
	return func(ctx context.Context, site *harness.Site) error {
		if err := d.run(ctx, site); err != nil && ctx.Err() == nil {
			return err
		}
		fmt.Println("\nStopping the proxy and the server, and removing their files.")
		return nil
	}
}

func (d *demo) run(ctx context.Context, site *harness.Site) (err error) {
	if d.install, err = findServer(ctx, d.release); err != nil {
		return err
	}
	fmt.Printf("Starting a private %s server\n", d.install.Release)
	server, err := site.StartServer(ctx, d.install.Release, "--innodb-buffer-pool-size=512M")
	if err != nil {
		return err
	}
	if err := d.load(ctx, server.Addr); err != nil {
		return err
	}

	fmt.Println("Starting the proxy, which reads the catalog and samples the tables")
	if d.proxy, err = site.StartProxy(ctx, d.binary, d.account, nil, nil); err != nil {
		return err
	}
	if d.direct, err = d.client.Open(); err != nil {
		return err
	}
	if d.proxied, err = d.client.Via(d.proxy.Addr).Open(); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{d.showPromotion, d.showRewrites, d.stayUp} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func findServer(ctx context.Context, release string) (dbserver.Install, error) {
	if release != "" {
		return dbserver.Find(ctx, dbserver.Release(release))
	}
	install, err := dbserver.Find(ctx, dbserver.MySQL84)
	if errors.Is(err, dbserver.ErrNotInstalled) {
		return dbserver.Find(ctx, dbserver.MariaDB)
	}
	return install, err
}

func (d *demo) load(ctx context.Context, addr string) error {
	root, err := dbserver.CreateDatabase(ctx, addr, database)
	if err != nil {
		return err
	}
	defer root.Close()
	fmt.Println("Loading the shop")
	start := time.Now()
	err = workload.LoadShop(ctx, root, d.scale, func(table string) {
		fmt.Printf("  %5.1f s  %s\n", time.Since(start).Seconds(), table)
	})
	if err != nil {
		return err
	}
	place := dbserver.Login{Addr: addr, Database: database}
	account, err := dbserver.CreateAccount(ctx, root, place, "SELECT, SHOW VIEW")
	if err != nil {
		return err
	}
	client, err := dbserver.CreateAccount(ctx, root, place, "ALL")
	if err != nil {
		return err
	}
	d.account, d.client = account.Login, client.Login
	return nil
}

func (d *demo) stayUp(ctx context.Context) error {
	client, err := d.install.Client()
	if err != nil {
		client = "mysql"
	}
	host, port, _ := net.SplitHostPort(d.proxy.Addr)
	fmt.Printf("\nThe page:  %s\n", d.proxy.Link())
	fmt.Printf("Connect:   %s -h %s -P %s -u %s -p%s %s\n", client, host, port, d.client.User, d.client.Password, database)
	if d.picture != "" {
		return d.photograph(ctx)
	}
	if d.exit {
		return d.sendTraffic(ctx, 3*time.Second)
	}
	fmt.Printf("\nThe shop's queries go through the proxy for the next %.0f minutes. Ctrl-C stops everything.\n", trafficTime.Minutes())
	if err := d.sendTraffic(ctx, trafficTime); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
