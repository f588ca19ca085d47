package advice

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/planwright/planwright/bench/internal/harness"
	"github.com/planwright/planwright/internal/advice"
)

const megabyte = 1 << 20

// log has the command, and then pt-query-digest, read the server's own slow log of sysbench, repeated.
func (o *options) log(ctx context.Context, site *harness.Site) error {
	if !strings.Contains(o.parts, "log") {
		return nil
	}
	log, err := logSysbench(ctx, site)
	if err != nil {
		return err
	}
	whole, size := repeated(log, o.megabytes)
	report, ours, err := o.advise(ctx, site.Login, whole)
	if err != nil {
		return err
	}
	fmt.Printf("\n%s: sysbench's %d shapes get %d indexes and %d notes.\n", site.Version, len(report.Statements), len(report.Indexes), len(report.Notes))
	fmt.Printf("%-16s %8s %8s %8s %14s %10s\n", "program", "log", "time", "CPU", "MB/CPU second", "memory")
	ours.print("proxy advise", size)
	part, partSize := repeated(log, o.digested)
	_, theirs, err := output(exec.CommandContext(ctx, "pt-query-digest", "--no-version-check"), part)
	if err != nil {
		return err
	}
	theirs.print("pt-query-digest", partSize)
	if len(report.Indexes)+len(report.Notes) > 0 {
		return fmt.Errorf("a well-indexed workload got advice: %s", advised(report))
	}
	return nil
}

func advised(report advice.Report) string {
	var all []string
	for _, x := range report.Indexes {
		all = append(all, x.Create)
	}
	for _, note := range report.Notes {
		all = append(all, note.Message)
	}
	return strings.Join(all, "; ")
}

func (u usage) print(program string, megabytes float64) {
	fmt.Printf("%-16s %5.0f MB %7.1fs %7.1fs %14.1f %7d MB\n", program, megabytes, u.wall.Seconds(), u.cpu.Seconds(), megabytes/u.cpu.Seconds(), u.megabytes)
}

// logSysbench returns a slow log of every statement of sysbench's reading and writing scripts.
func logSysbench(ctx context.Context, site *harness.Site) ([]byte, error) {
	if _, err := harness.Sysbench(ctx, site.Login, "oltp_read_write", "prepare"); err != nil {
		return nil, err
	}
	file := filepath.Join(site.Server.Dir, "slow.log")
	err := harness.Exec(ctx, site.Root, "ANALYZE TABLE sbtest1", "SET GLOBAL slow_query_log_file = '"+file+"'",
		"SET GLOBAL long_query_time = 0", "SET GLOBAL slow_query_log = ON")
	if err != nil {
		return nil, err
	}
	for _, script := range []string{"oltp_read_write", "select_random_points", "select_random_ranges"} {
		if _, err := harness.Sysbench(ctx, site.Login, script, "run", "--events=200", "--time=0", "--rand-seed=1"); err != nil {
			return nil, err
		}
	}
	if err := harness.Exec(ctx, site.Root, "SET GLOBAL slow_query_log = OFF"); err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}

// repeated returns whole copies of a log that come to at least so many megabytes, and their size.
func repeated(log []byte, megabytes int) (io.Reader, float64) {
	var copies []io.Reader
	for len(copies)*len(log) < megabytes*megabyte {
		copies = append(copies, bytes.NewReader(log))
	}
	return io.MultiReader(copies...), float64(len(copies)*len(log)) / megabyte
}
