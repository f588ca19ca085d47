package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/planwright/planwright/internal/settings"
)

func init() { register(newServeCommand) }

func newServeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve",
		Short: "Relay clients to the server, and speed up their queries",
		Long: `Relay MySQL clients to the server, and speed up their queries. Clients log in
with their own accounts. The proxy's account (--user) only reads the catalog
and statistics, and runs comparisons.

SIGTERM or Ctrl-C lets running statements and open transactions finish, and a
second one exits at once. SIGHUP reloads the backend, the mode, the rules'
switches, the log level and the certificates.`,
		Example: "  PLANWRIGHT_PASSWORD=... proxy serve --backend db.example.com:3306 --user planwright --mode shadow",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return serve(command.Context(), func() (settings.Settings, error) { return loadSettings(command) })
		},
	}
	addAccountFlags(command)
	settings.AddFlag(command.Flags(), "listen", "listen")
	settings.AddFlag(command.Flags(), "admin", "admin.listen")
	settings.AddFlag(command.Flags(), "mode", "mode")
	addStoreFlags(command.Flags())
	settings.AddFlag(command.Flags(), "shadow-sample", "shadow.sample")
	settings.AddFlag(command.Flags(), "force", "force")
	modes := cobra.FixedCompletions([]string{"passthrough", "shadow", "rewrite", "auto"}, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(command.RegisterFlagCompletionFunc("mode", modes))
	return command
}

// serve runs the proxy until ctx ends. It calls load again at each SIGHUP.
func serve(ctx context.Context, load func() (settings.Settings, error)) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	// Otherwise the proxy would die with whatever reads its log.
	signal.Ignore(syscall.SIGPIPE)

	config, err := load()
	if err != nil {
		return err
	}
	if config.Relay.EventLoops {
		makeRoomForTwoLoops()
	}
	service := newService(config)
	defer service.stop()
	if err := service.start(); err != nil {
		return err
	}
	for {
		select {
		case <-hangups:
			service.reload(load)
		case err := <-service.failed:
			return err
		case <-ctx.Done():
			service.log.Info("shutting down", "connections", service.relay.Stats().Open)
			return nil
		}
	}
}

// makeRoomForTwoLoops raises a small GOMAXPROCS, of which the relay's loops take
// half: a loop keeps its share even while it waits. A single loop would leave
// one of two cores idle whenever another program has the loop's.
func makeRoomForTwoLoops() {
	const enough = 4
	procs := runtime.GOMAXPROCS(0)
	limited := os.Getenv("GOMAXPROCS") != "" || procs != runtime.NumCPU()
	if runtime.GOOS == "linux" && !limited && procs > 1 && procs < enough {
		runtime.GOMAXPROCS(enough)
	}
}
