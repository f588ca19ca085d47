package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/registry/filestore"
	"github.com/planwright/planwright/internal/settings"
)

func init() { register(newStoreCommand) }

// addStoreFlags adds the flags that say where proofs and controls are kept.
func addStoreFlags(flags *pflag.FlagSet) {
	settings.AddFlag(flags, "state-dir", "state_dir")
	settings.AddFlag(flags, "store", "store")
	settings.AddFlag(flags, "store-password-file", "store_password_file")
}

// profile is what the other members of a fleet are told of this proxy.
func (s *service) profile() registry.Profile {
	status := s.telemetry.Status()
	name, counts := s.relay.Addr().String(), status.Counts
	if host, err := os.Hostname(); err == nil {
		if _, port, err := net.SplitHostPort(name); err == nil {
			name = port
		}
		name = host + ":" + name
	}
	return registry.Profile{
		Name: name, Version: status.Version, Backend: status.Backend, ServerVersion: status.ServerVersion, Problem: status.Problem,
		Connections: status.Connections, Rewritten: counts.Rewritten,
		Statements: counts.Relayed + counts.LeftAlone + counts.Held + counts.Rewritten + counts.Fallback,
	}
}

func listMembers(client *adminClient, _ []string) error {
	return callAdmin(client, http.MethodGet, "fleet", "", func(out io.Writer, fleet registry.Fleet) {
		if !fleet.Shared {
			fmt.Fprintln(out, "This proxy has no shared store.")
			return
		}
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "PROXY\tVERSION\tMODE\tUP\tBACKEND\tSTATEMENTS\tREWRITTEN\tSAVED\tPROBLEM")
		for _, m := range fleet.Members {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%d\t%d\t%.1fs\t%s\n", printable(m.Name), printable(m.Version), printable(string(m.Mode)),
				m.Seen.Sub(m.Started).Round(time.Second), printable(m.Backend), m.Statements, m.Rewritten, m.Totals.MeasuredSavedSeconds, excerpt(m.Problem))
		}
		t := fleet.Totals
		fmt.Fprintf(table, "all %d\t\t\t\t\t%d\t%d\t%.1fs\t\n", len(fleet.Members), t.Statements, t.Rewritten, t.MeasuredSavedSeconds)
		_ = table.Flush()
	})
}

func newStoreCommand() *cobra.Command {
	command := &cobra.Command{Use: "store", Short: "Move a state folder into a shared store", Args: cobra.NoArgs}
	command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	move := &cobra.Command{
		Use:   "import --state-dir DIR --store URL",
		Short: "Add a state folder's controls, quarantines, recipes and proofs to a shared store",
		Long: `Import merges a state folder into a shared store, which proxies may be using. A
block or quarantine in either holds, so several folders can be imported one
after another. The folder is kept, and no proxy may have it open as its store.`,
		Example: "  proxy store import --state-dir /var/lib/planwright --store mysql://planwright_store@db:3306/planwright",
		Args:    cobra.NoArgs,
		RunE:    importFolder,
	}
	addStoreFlags(move.Flags())
	command.AddCommand(move)
	return command
}

func importFolder(command *cobra.Command, _ []string) error {
	config, err := loadSettings(command)
	if err != nil {
		return err
	}
	dir := config.Dispatch.StateDir
	if dir == "" || config.Dispatch.Store.URL == "" {
		return errors.New("give both --state-dir and --store")
	}
	if _, err := os.Stat(filepath.Join(dir, filestore.FileName)); err != nil {
		return err
	}
	shapes, err := openRegistry(config)
	if err != nil {
		return err
	}
	folder := filestore.New(dir)
	count, err := shapes.Absorb(folder)
	if err = errors.Join(err, folder.Close(), shapes.Close()); err != nil {
		return err
	}
	fmt.Fprintf(command.OutOrStdout(), "Shapes imported: %d.\n", count)
	return nil
}
