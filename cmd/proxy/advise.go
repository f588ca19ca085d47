package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/advice"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/settings"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/internal/shadow/offline"
	"github.com/planwright/planwright/internal/sqlfile"
)

func init() { register(newAdviseCommand) }

const verifyPasswordVariable = "PLANWRIGHT_VERIFY_PASSWORD"

type adviseCommand struct {
	*cobra.Command
	asJSON                               bool
	html                                 string
	indexes, shapes                      int
	verifyOn, verifyUser, verifyPassFile string
}

func newAdviseCommand() *cobra.Command {
	c := &adviseCommand{Command: &cobra.Command{
		Use:   "advise FILE...",
		Short: "Say which indexes to build, and what else keeps the costliest statements slow",
		Long: `Advise reads SQL files, slow logs and general logs (plain or gzip; - is standard
input). It ranks reads and writes by the log's times, and prices indexes for them
against the best plans that the proxy can get already.

It runs no write, and builds no index unless --verify-on names a copy.`,
		Example: "  proxy advise --backend replica:3306 --user planwright --database shop --html advice.html slow.log.gz",
	}}
	c.RunE = func(_ *cobra.Command, files []string) error { return c.run(files) }
	addConnectionFlags(c.Command)
	addSessionFlags(c.Command)
	flags := c.Flags()
	settings.AddFlag(flags, "timeout", "shadow.timeout")
	flags.BoolVar(&c.asJSON, "json", false, "Print the report as JSON")
	flags.StringVar(&c.html, "html", "", "Also write the report to this `file`, as one self-contained page")
	flags.IntVar(&c.indexes, "indexes", 20, "The most indexes to advise")
	flags.IntVar(&c.shapes, "shapes", 500, "How many of the costliest shapes to examine")
	flags.StringVar(&c.verifyOn, "verify-on", "", "Build, measure and drop the advised indexes on the copy at this `address`")
	flags.StringVar(&c.verifyUser, "verify-user", "", "The `account` for --verify-on; it needs SELECT, INDEX and ALTER")
	flags.StringVar(&c.verifyPassFile, "verify-password-file", "", "A `file` with that account's password (or "+verifyPasswordVariable+")")
	c.MarkFlagsRequiredTogether("verify-on", "verify-user")
	return c.Command
}

func (c *adviseCommand) run(files []string) error {
	switch {
	case len(files) == 0:
		return errors.New("name a file of statements, or - for standard input")
	case c.indexes < 1 || c.shapes < 1:
		return errors.New("--indexes and --shapes must be at least 1")
	}
	config, loader, err := startOnFiles(c.Command, files)
	if err != nil {
		return err
	}
	defer loader.Close()
	copyLogin, err := c.copyLogin(config)
	if err != nil {
		return err
	}
	ctx := c.Context()
	if loader.Snapshot().Server().Flavor == engine.Unknown {
		return fmt.Errorf("there is no cost model for %s", loader.Product())
	}
	workload, err := c.collect(ctx, config, files)
	if err != nil {
		return err
	}
	worker := shadow.NewWorker(config.Login())
	defer worker.Close()
	fmt.Fprintln(c.ErrOrStderr(), "sampling tables and pricing indexes")
	report := advice.Advisor{
		Provider: loader, Settings: config.Optimization(), MostShapes: c.shapes, MostIndexes: c.indexes,
		Connect: func(state *session.State) session.Conn { return worker.StandIn(ctx, state) },
	}.Advise(ctx, workload)
	warnOfUnreadTables(c.Command, loader)
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted")
	case len(report.Statements) == 0:
		return errors.New("the input holds no statement that could be read")
	case c.verifyOn != "":
		err = c.verify(report, copyLogin, config.Dispatch.Shadow.Timeout)
	}
	return errors.Join(err, c.print(report))
}

// verify also cleans up after a closed terminal or pipe. Ctrl-C ends a reader such as
// tee too, and the next line of progress would then kill the process before its DROPs.
func (c *adviseCommand) verify(report *advice.Report, login account.Config, limit time.Duration) error {
	signals := []os.Signal{syscall.SIGPIPE}
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(c.Context(), signals...)
	defer stop()
	return report.Verify(ctx, login, limit, func(step string) { fmt.Fprintln(c.ErrOrStderr(), printable(step)) })
}

// copyLogin never lends the proxy's own password to another server.
func (c *adviseCommand) copyLogin(config settings.Settings) (account.Config, error) {
	login := config.Login()
	login.Address, login.User, login.Password = c.verifyOn, c.verifyUser, os.Getenv(verifyPasswordVariable)
	login.TLS.ServerName = ""
	if c.verifyPassFile != "" {
		content, err := os.ReadFile(c.verifyPassFile)
		if err != nil {
			return login, fmt.Errorf("--verify-password-file: %w", err)
		}
		login.Password = strings.TrimRight(string(content), "\r\n")
	}
	return login, nil
}

func (c *adviseCommand) collect(ctx context.Context, config settings.Settings, files []string) (*advice.Workload, error) {
	run := offline.New(offline.Options{Login: config.Login(), Database: config.Database, Set: sessionSettings(c.Command)})
	defer run.Close()
	workload := &advice.Workload{}
	for _, file := range files {
		fmt.Fprintln(c.ErrOrStderr(), "reading", file)
		err := readFile(c.Command, file, func(statement sqlfile.Statement) error {
			state, err := run.Session(ctx, file, statement)
			if state != nil {
				workload.Add(state, statement.SQL, statement.Took)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	printProblems(c.ErrOrStderr(), run.Problems())
	return workload, nil
}

func (c *adviseCommand) print(report *advice.Report) (err error) {
	if c.html != "" {
		var page bytes.Buffer
		if err = printAdvicePage(&page, report); err == nil {
			err = os.WriteFile(c.html, page.Bytes(), 0o644)
		}
	}
	if c.asJSON {
		return errors.Join(err, printJSON(c.OutOrStdout(), report))
	}
	printAdvice(c.OutOrStdout(), report)
	return err
}
