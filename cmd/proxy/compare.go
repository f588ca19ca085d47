package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/settings"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/internal/shadow/offline"
	"github.com/planwright/planwright/internal/sqlfile"
)

func init() { register(newCompareCommand) }

// exitMismatch tells a wrong answer from a failure to run.
const exitMismatch exitStatus = 2

type compareCommand struct {
	*cobra.Command
	asJSON, digests bool
	runs, examples  int
}

func newCompareCommand() *cobra.Command {
	c := &compareCommand{Command: &cobra.Command{
		Use:   "compare FILE...",
		Short: "Run queries with and without their rewrites, and compare answers and times",
		Long: `Compare reads SQL files, slow logs and general logs (plain or gzip; - is standard
input). It runs each query that would be rewritten both ways, in one read-only
snapshot, and lists the results by the log's times, or else by time saved.
It never runs a write.

The exit status is 2 if an answer differed, and 1 if the run itself failed.`,
		Example: "  proxy compare --backend replica:3306 --user planwright --database shop slow.log.gz",
	}}
	c.RunE = func(_ *cobra.Command, files []string) error { return c.run(files) }
	addConnectionFlags(c.Command)
	addSessionFlags(c.Command)
	flags := c.Flags()
	settings.AddFlag(flags, "force", "force")
	settings.AddFlag(flags, "timeout", "shadow.timeout")
	flags.BoolVar(&c.asJSON, "json", false, "Print the report as JSON")
	flags.BoolVar(&c.digests, "digests", false, "Also take the samples in the server's performance_schema")
	flags.IntVar(&c.runs, "runs", 3, "How many times each shape is timed both ways")
	flags.IntVar(&c.examples, "examples", 10, "The most sets of literals that one shape is tried with")
	return c.Command
}

func (c *compareCommand) run(files []string) error {
	switch {
	case len(files) == 0 && !c.digests:
		return errors.New("name a file of statements, - for standard input, or give --digests")
	case c.runs < 1 || c.examples < 1:
		return errors.New("--runs and --examples must be at least 1")
	}
	config, loader, err := startOnFiles(c.Command, files)
	if err != nil {
		return err
	}
	defer loader.Close()
	ctx := c.Context()
	log, _ := config.Log.Logger(c.ErrOrStderr())
	planner := optimizer.New(loader, config.Optimization(), log)
	planner.CheckSummaries(ctx, config.Login())
	run := offline.New(offline.Options{
		Login: config.Login(), Database: config.Database, Set: sessionSettings(c.Command), Server: loader.Snapshot().Server(),
		Optimizer: planner, Unread: loader.Unread, Runs: c.runs, Examples: c.examples,
		Timeout: config.Dispatch.Shadow.Timeout, StopFactor: config.Dispatch.Shadow.StopFactor,
	})
	defer run.Close()
	if err := c.collect(ctx, run, files); err != nil {
		return err
	}
	warnOfUnreadTables(c.Command, loader)
	report, err := run.Compare(ctx, func(done, total int, line *offline.Line) {
		fmt.Fprintf(c.ErrOrStderr(), "[%d/%d] %s %s %s\n", done, total, line.Place, line.Verdict, speedupText(line.Speedup))
	})
	return c.conclude(report, err)
}

func (c *compareCommand) collect(ctx context.Context, run *offline.Run, files []string) error {
	for _, file := range files {
		fmt.Fprintln(c.ErrOrStderr(), "reading and planning", file)
		if err := readFile(c.Command, file, func(statement sqlfile.Statement) error { return run.Add(ctx, file, statement, 1) }); err != nil {
			return err
		}
	}
	if c.digests {
		fmt.Fprintln(c.ErrOrStderr(), "reading and planning the server's samples")
		return run.AddDigests(ctx)
	}
	return nil
}

// conclude prints the report, also of a run that ended early.
func (c *compareCommand) conclude(report *offline.Report, failure error) error {
	printProblems(c.ErrOrStderr(), report)
	if c.asJSON {
		failure = errors.Join(failure, printJSON(c.OutOrStdout(), report))
	} else {
		printComparisons(c.OutOrStdout(), report)
	}
	switch {
	case errors.Is(failure, context.Canceled):
		return errors.New("interrupted; the report holds what was compared until then")
	case failure != nil:
		return failure
	case report.Count(shadow.Mismatch) > 0:
		return exitMismatch
	case len(report.Statements) == 0 && report.Unreadable > 0:
		return errors.New("no query could be read")
	case len(report.Statements) == 0 && report.Skipped == 0:
		return errors.New("the input holds no statement")
	}
	return nil
}
