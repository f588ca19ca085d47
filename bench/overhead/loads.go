package overhead

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/planwright/planwright/bench/internal/gauge"
	"github.com/planwright/planwright/bench/internal/harness"
	"github.com/planwright/planwright/internal/testkit/dbserver"
)

type load struct {
	name, unit string
	run        func(ctx context.Context, login dbserver.Login) (sample, error)
}

// sample is one run of a load, in statements or in megabytes.
type sample struct {
	units, rate float64
	p99, cpu    time.Duration
}

func (r *rig) loads() []load {
	return []load{
		r.sysbenchLoad("oltp_point_select", "text", 1),
		r.sysbenchLoad("oltp_point_select", "text", 16),
		r.sysbenchLoad("oltp_point_select", "prepared", 16),
		r.sysbenchLoad("oltp_read_only", "text", 16),
		r.streamLoad(200),
		r.streamLoad(20000),
	}
}

var sysbenchFigures = regexp.MustCompile(`(?s)queries: +(\d+) +\(([\d.]+) per sec.*99th percentile: +([\d.]+)`)

func (r *rig) sysbenchLoad(script, protocol string, threads int) load {
	mode := map[string]string{"text": "disable", "prepared": "auto"}[protocol]
	run := func(ctx context.Context, login dbserver.Login) (sample, error) {
		output, err := harness.Sysbench(ctx, login, script, "run", "--db-ps-mode="+mode, "--percentile=99",
			fmt.Sprint("--threads=", threads), fmt.Sprint("--time=", r.seconds))
		if err != nil {
			return sample{}, err
		}
		match := sysbenchFigures.FindStringSubmatch(output)
		if match == nil {
			return sample{}, fmt.Errorf("sysbench printed no figures:\n%s", output)
		}
		var figures [3]float64
		for i := range figures {
			if figures[i], err = strconv.ParseFloat(match[i+1], 64); err != nil {
				return sample{}, err
			}
		}
		return sample{units: figures[0], rate: figures[1], p99: time.Duration(figures[2] * float64(time.Millisecond))}, nil
	}
	return load{name: fmt.Sprintf("%s, %s, threads=%d", script, protocol, threads), unit: "statement", run: run}
}

func (r *rig) streamLoad(rowBytes int64) load {
	const megabyte = 1e6
	run := func(ctx context.Context, login dbserver.Login) (sample, error) {
		pool, err := login.Open()
		if err != nil {
			return sample{}, err
		}
		defer pool.Close()
		start := time.Now()
		received, err := gauge.Stream(ctx, pool, r.streamMegabytes*megabyte, rowBytes, nil)
		units := float64(received) / megabyte
		return sample{units: units, rate: units / time.Since(start).Seconds()}, err
	}
	return load{name: fmt.Sprintf("stream, rows of %d bytes", rowBytes), unit: "megabyte", run: run}
}

// route is a way to the server, and the process that it leads through.
type route struct {
	name  string
	login dbserver.Login
	pid   int
}

func (r route) measure(ctx context.Context, l load) (sample, error) {
	if r.pid == 0 {
		return l.run(ctx, r.login)
	}
	before, err := gauge.CPU(r.pid)
	if err != nil {
		return sample{}, err
	}
	s, err := l.run(ctx, r.login)
	if err != nil {
		return s, err
	}
	after, err := gauge.CPU(r.pid)
	s.cpu = after - before
	return s, err
}
