package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/settings"
	"github.com/planwright/planwright/stats"
)

func init() { register(newExplainCommand) }

type explainOptions struct {
	catalog, engine string
	json, analyze   bool
}

func newExplainCommand() *cobra.Command {
	var options explainOptions
	command := &cobra.Command{
		Use:   "explain [SQL]",
		Short: "Show what would be sent in place of a query, and why",
		Long: `Explain shows a query before and after, each rule that fired, and the chosen
join order against the server's; or why the query is left alone. It reads the
query from standard input if none is given, and runs it only with --analyze.

With --admin, --state-dir or --store it also shows what the tuner has tried.`,
		Example: `  proxy explain --user planwright --database shop "SELECT DISTINCT id FROM orders"
  proxy explain --catalog shop.json --json < report.sql`,
		Args: cobra.MaximumNArgs(1),
		RunE: options.run,
	}
	addConnectionFlags(command)
	flags := command.Flags()
	settings.AddFlag(flags, "force", "force")
	settings.AddFlag(flags, "admin", "admin.listen")
	settings.AddFlag(flags, "token-file", "admin.token_file")
	addStoreFlags(flags)
	flags.BoolVar(&options.json, "json", false, "Print one JSON object")
	flags.BoolVar(&options.analyze, "analyze", false, "Run the query, and show real rows and times beside the estimates")
	flags.StringVar(&options.catalog, "catalog", "", "Read this catalog `file` in place of a server")
	flags.StringVar(&options.engine, "engine", "", "Give offline advice for another `engine`: starrocks")
	command.MarkFlagsMutuallyExclusive("analyze", "catalog")
	return command
}

func (o *explainOptions) run(command *cobra.Command, arguments []string) error {
	s, err := loadSettings(command)
	if err != nil {
		return err
	}
	sql, err := readStatement(command.InOrStdin(), arguments)
	if err != nil {
		return err
	}
	if o.engine == "starrocks" {
		return explainStarRocks(command.OutOrStdout(), s, o.catalog, string(sql), o.json)
	} else if o.engine != "" {
		return fmt.Errorf("--engine takes only starrocks, not %q: MySQL and MariaDB are recognised by themselves", o.engine)
	}
	explain := o.fromServer
	if o.catalog != "" {
		explain = o.fromCatalog
	}
	report, err := explain(command, s, sql)
	if err != nil {
		return err
	}
	if report.Tuning, err = readTuning(command, s, report.Digest); err != nil {
		return err
	}
	if !o.json {
		return report.print(command.OutOrStdout())
	}
	return printJSON(command.OutOrStdout(), report)
}

func readStatement(input io.Reader, arguments []string) ([]byte, error) {
	if len(arguments) == 1 && arguments[0] != "-" {
		input = strings.NewReader(arguments[0])
	}
	sql, err := io.ReadAll(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fmt.Errorf("read the query: %w", err)
	}
	if sql = bytes.TrimSpace(sql); len(sql) == 0 {
		return nil, errors.New("no query: give one as an argument or on standard input")
	}
	return sql, nil
}

func explainStatement(command *cobra.Command, s settings.Settings, provider stats.Provider, sql []byte, state *session.State, conn session.Conn) optimizer.Explanation {
	logger, _ := s.Log.Logger(command.ErrOrStderr())
	planner := optimizer.New(provider, s.Optimization(), logger)
	if conn != nil {
		planner.CheckSummaries(command.Context(), s.Login())
	}
	return planner.Explain(sql, state, conn)
}

func (o *explainOptions) fromServer(command *cobra.Command, s settings.Settings, sql []byte) (*explainReport, error) {
	if s.User == "" {
		return nil, errors.New("explain needs --user, or --catalog to work without a server")
	}
	ctx, cancel := context.WithCancel(command.Context())
	defer cancel()
	conn, err := account.Dial(ctx, s.Login(), s.Database)
	if err != nil {
		return nil, err
	}
	defer conn.Quit()
	// This takes the server's default collation, as the stock clients do.
	if err := conn.Exec("SET NAMES utf8mb4"); err != nil {
		return nil, err
	}
	state, err := conn.State()
	if err != nil {
		return nil, err
	}
	loader, err := stats.NewLoader(ctx, s.Stats, s.Login())
	if err != nil {
		return nil, err
	}
	defer loader.Close()
	explanation := explainStatement(command, s, loader, sql, state, conn)
	if loader.Unread(explanation.Detail) != nil {
		return nil, loader.Err() // An earlier failure may be the cause.
	} else if err := loader.Err(); err != nil {
		_, _ = fmt.Fprintln(command.ErrOrStderr(), "warning:", err)
	}
	report := newExplainReport(sql, state, explanation)
	if o.analyze {
		err = report.analyze(conn, explanation)
	}
	return report, err
}

func (o *explainOptions) fromCatalog(command *cobra.Command, s settings.Settings, sql []byte) (*explainReport, error) {
	snapshot, state, err := readCatalog(o.catalog, s.Database)
	if err != nil {
		return nil, err
	}
	return newExplainReport(sql, state, explainStatement(command, s, stats.Fixed(snapshot), sql, state, nil)), nil
}

// readCatalog opens a catalog file, and makes up the session that a stock
// client would have. With one schema in the file, no database need be named.
func readCatalog(path, database string) (*stats.Snapshot, *session.State, error) {
	snapshot, err := stats.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	if tables := snapshot.Tables(); database == "" && len(tables) > 0 {
		database = tables[0].Schema
		for _, table := range tables {
			if table.Schema != database {
				database = ""
			}
		}
	}
	state := &session.State{Database: database, ClientCharset: "utf8mb4", Collation: "utf8mb4_general_ci", SelectLimit: math.MaxUint64, DivPrecision: 4}
	if server := snapshot.Server(); server.Flavor == engine.MySQL && server.Version >= 80000 {
		state.Collation = "utf8mb4_0900_ai_ci"
	}
	return snapshot, state, nil
}
