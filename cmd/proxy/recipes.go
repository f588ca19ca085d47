package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/registry/filestore"
	"github.com/planwright/planwright/internal/settings"
)

func init() { register(newRecipesCommand) }

func newRecipesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "recipes",
		Short: "Carry proven recipes from one state folder or store to another",
		Long: `Export writes the proven recipes of a state folder as JSON, without literals.
Import makes them candidates in another, where each is proven again before a
client gets it. No proxy may be using the folder meanwhile.`,
		Example: "  proxy recipes export --state-dir staging > recipes.json\n  proxy recipes import --state-dir /var/lib/planwright recipes.json",
	}
	for _, sub := range []*cobra.Command{
		{Use: "export", Short: "Print the proven recipes", Args: cobra.NoArgs, RunE: exportRecipes},
		{Use: "import FILE", Short: "Add a file's recipes as candidates; - is standard input", Args: cobra.ExactArgs(1), RunE: importRecipes},
	} {
		addStoreFlags(sub.Flags())
		command.AddCommand(sub)
	}
	return command
}

// openRegistry is for a command that runs once, and so cannot wait for a store that is in use.
func openRegistry(config settings.Settings) (*registry.Registry, error) {
	what := "the state folder"
	if config.Dispatch.Store.URL != "" {
		// The fleet's limits may be higher than this command's, which must evict nothing of theirs. The folder's totals are a proxy's.
		what, config.Ledger.MaxShapes, config.Dispatch.Shadow.MaxShapes, config.Dispatch.StateDir = "the store", math.MaxInt, math.MaxInt, ""
	}
	opened := config.Dispatch.NewRegistry(config.Ledger, config.Optimization(), slog.New(slog.DiscardHandler))
	if !opened.Loaded() {
		return nil, errors.Join(opened.Flush(), opened.Close(), errors.New(what+" cannot be used"))
	}
	return opened, nil
}

func loadStateSettings(command *cobra.Command) (settings.Settings, error) {
	config, err := loadSettings(command)
	if err == nil && config.Dispatch.StateDir == "" && config.Dispatch.Store.URL == "" {
		err = errors.New("give --state-dir or --store")
	}
	return config, err
}

func exportRecipes(command *cobra.Command, _ []string) error {
	config, err := loadStateSettings(command)
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(config.Dispatch.StateDir, filestore.FileName)); err != nil && config.Dispatch.Store.URL == "" {
		return err
	}
	shapes, err := openRegistry(config)
	if err != nil {
		return err
	}
	return errors.Join(printJSON(command.OutOrStdout(), shapes.Export()), shapes.Close())
}

func importRecipes(command *cobra.Command, args []string) error {
	config, err := loadStateSettings(command)
	if err != nil {
		return err
	}
	input := io.NopCloser(command.InOrStdin())
	if args[0] != "-" {
		if input, err = os.Open(args[0]); err != nil {
			return err
		}
	}
	defer input.Close()
	export, err := registry.ReadExport(input)
	if err != nil {
		return fmt.Errorf("%s: %w", args[0], err)
	}
	shapes, err := openRegistry(config)
	if err != nil {
		return err
	}
	added, refused, err := shapes.Import(export)
	if err = errors.Join(err, shapes.Close()); err != nil {
		return err
	}
	for _, why := range refused {
		fmt.Fprintln(command.ErrOrStderr(), "left out:", why)
	}
	fmt.Fprintf(command.OutOrStdout(), "Candidates added: %d. Each is proven before a client gets it.\n", added)
	return nil
}
