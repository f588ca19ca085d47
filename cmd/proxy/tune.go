package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/settings"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/internal/shadow/offline"
	"github.com/planwright/planwright/internal/sqlfile"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/tuner"
	"github.com/planwright/planwright/stats"
)

func init() { register(newTuneCommand) }

type tuneCommand struct {
	*cobra.Command
	asJSON bool
	time   time.Duration
	start  time.Time
}

// tuneReport is what --json prints.
type tuneReport struct {
	Shapes      []*tuner.Result   `json:"shapes"`
	Problems    []offline.Problem `json:"problems"`
	Unreadable  uint64            `json:"unreadable"`
	Seconds     float64           `json:"seconds"`
	Interrupted bool              `json:"interrupted"`
}

func newTuneCommand() *cobra.Command {
	c := &tuneCommand{Command: &cobra.Command{
		Use:   "tune FILE...",
		Short: "Search for each query's fastest plan by running candidates, and store the winners",
		Long: `Tune reads what compare reads. For each query it runs other rewrites, join orders,
indexes and optimizer strategies, proves the fastest afresh, and stores it in
--state-dir or --store, so that serve sends it from the first call. It never
runs a write, and keeps one of the server's processors busy until it is done.

Ctrl-C ends the search, and keeps what was found. The exit status is 2 if a
candidate's answer differed, and 1 if the run itself failed.`,
		Example: "  proxy tune --backend replica:3306 --user planwright --database shop --state-dir /var/lib/planwright slow.log",
	}}
	c.RunE = func(_ *cobra.Command, files []string) error { return c.run(files) }
	addConnectionFlags(c.Command)
	addSessionFlags(c.Command)
	addStoreFlags(c.Flags())
	settings.AddFlag(c.Flags(), "timeout", "shadow.timeout")
	c.Flags().DurationVar(&c.time, "time", 10*time.Minute, "How long to work at most; it ends sooner once nothing promising is left")
	c.Flags().BoolVar(&c.asJSON, "json", false, "Print the report as JSON")
	return c.Command
}

func (c *tuneCommand) run(files []string) (err error) {
	switch c.start = time.Now(); {
	case len(files) == 0:
		return errors.New("name a file of statements, or - for standard input")
	case c.time <= 0:
		return errors.New("--time must be above 0")
	}
	config, err := loadSettings(c.Command)
	if err = errors.Join(err, checkFiles(files)); err != nil {
		return err
	}
	shapes, err := openRegistry(config)
	if err != nil {
		return err
	}
	report, failure := c.tune(config, shapes, files)
	if failure = errors.Join(failure, shapes.Close()); report == nil {
		return failure
	}
	if c.asJSON {
		failure = errors.Join(failure, printJSON(c.OutOrStdout(), report))
	} else {
		printTuned(c.OutOrStdout(), report, config.Dispatch)
	}
	if failure == nil && slices.ContainsFunc(report.Shapes, func(r *tuner.Result) bool { return r.Verdict == tuner.Mismatch }) {
		return exitMismatch
	}
	return failure
}

func (c *tuneCommand) tune(config settings.Settings, shapes *registry.Registry, files []string) (*tuneReport, error) {
	// With time to spare, a search may go on long after its last gain.
	const patience = 120
	// The proofs that follow an interruption still need the catalog.
	lasting, cancel := context.WithCancel(context.WithoutCancel(c.Context()))
	defer cancel()
	loader, err := stats.NewLoader(lasting, config.Stats, config.Login())
	if err != nil {
		return nil, err
	}
	defer loader.Close()
	log, _ := config.Log.Logger(c.ErrOrStderr())
	comparing, planning := config.Dispatch.Shadow, config.Optimization()
	planning.Race, planning.Rules.Disabled = comparing.Candidates, shapes.Switches().Disabled
	planner := optimizer.New(loader, planning, log)
	planner.CheckSummaries(c.Context(), config.Login())
	worker := shadow.NewWorker(config.Login())
	defer worker.Close()
	batch := tuner.New(planner, tuner.Config{Timeout: comparing.Timeout, MinSpeedup: comparing.MinSpeedup, Patience: patience}).NewBatch(worker)
	problems, err := c.collect(config, shapes, batch, files)
	if err != nil {
		return nil, err
	}
	printProblems(c.ErrOrStderr(), problems)
	defer context.AfterFunc(c.Context(), func() {
		fmt.Fprintln(c.ErrOrStderr(), "interrupted; proving what was found, for ten seconds at most")
	})()
	report := &tuneReport{Problems: problems.Problems, Unreadable: problems.Unreadable}
	report.Shapes, err = batch.Run(c.Context(), c.start.Add(c.time), c.newProgress())
	if len(report.Shapes) == 0 {
		return nil, errors.New("the input holds no query that could be read")
	}
	if err := loader.Err(); err != nil {
		fmt.Fprintln(c.ErrOrStderr(), "warning: some tables could not be read or sampled:", err)
	}
	report.Seconds, report.Interrupted = time.Since(c.start).Seconds(), c.Context().Err() != nil
	return report, err
}

func (c *tuneCommand) collect(config settings.Settings, shapes *registry.Registry, batch *tuner.Batch, files []string) (*offline.Report, error) {
	reader := offline.New(offline.Options{Login: config.Login(), Database: config.Database, Set: sessionSettings(c.Command)})
	defer reader.Close()
	for _, file := range files {
		fmt.Fprintln(c.ErrOrStderr(), "reading", file)
		err := readFile(c.Command, file, func(statement sqlfile.Statement) error {
			state, err := reader.Session(c.Context(), file, statement)
			if state == nil || !sqltext.Classify(statement.SQL, state.Dialect()).Query {
				return err
			}
			digest := sqltext.Digest(state.Database, statement.SQL, state.Dialect())
			shape := shapes.Find(digest)
			if shape == nil || shape.Text() == "" {
				shape = shapes.Open(registry.Identity{Digest: digest, Database: state.Database, Text: sqltext.Redact(statement.SQL, state.Dialect())})
			}
			place := offline.Place{File: file, Line: statement.Line}
			batch.Add(shape, place.String(), tuner.Call{Statement: shadow.Statement{SQL: statement.SQL}, State: state})
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return reader.Problems(), nil
}
