package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/settings"
	"github.com/planwright/planwright/internal/sqlfile"
	"github.com/planwright/planwright/stats"
)

// addSessionFlags adds the flags for the settings that a file does not show.
func addSessionFlags(command *cobra.Command) {
	command.Flags().String("sql-mode", "", "The application's sql_mode, where the file does not set it (default: the server's)")
	command.Flags().StringArray("set", nil, "An `assignment` with which the application's connections start, such as \"time_zone='+00:00'\"; may be repeated")
}

// sessionSettings returns those flags as assignments.
func sessionSettings(command *cobra.Command) []string {
	assignments, _ := command.Flags().GetStringArray("set") // The flag is of that type.
	if mode := command.Flag("sql-mode"); mode.Changed {
		assignments = append(assignments, "SESSION sql_mode = "+account.Text(mode.Value.String()))
	}
	return assignments
}

// checkFiles finds a missing file before any work is done.
func checkFiles(files []string) error {
	for _, file := range files {
		if _, err := os.Stat(file); err != nil && file != "-" {
			return err
		}
	}
	return nil
}

// startOnFiles loads a command's settings, checks its files, and reads the server's catalog. The caller closes the loader.
func startOnFiles(command *cobra.Command, files []string) (settings.Settings, *stats.Loader, error) {
	config, err := loadSettings(command)
	if err = cmp.Or(err, checkFiles(files)); err != nil {
		return config, nil, err
	}
	loader, err := stats.NewLoader(command.Context(), config.Stats, config.Login())
	return config, loader, err
}

func warnOfUnreadTables(command *cobra.Command, loader *stats.Loader) {
	if err := loader.Err(); err != nil {
		fmt.Fprintln(command.ErrOrStderr(), "warning: some tables could not be read or sampled:", err)
	}
}

// readFile passes on each statement of a script or a log. The name - is standard input.
func readFile(command *cobra.Command, name string, use func(sqlfile.Statement) error) (err error) {
	input := io.NopCloser(command.InOrStdin())
	if name != "-" {
		if input, err = os.Open(name); err != nil {
			return fmt.Errorf("%s: %w", name, errors.Unwrap(err))
		}
	}
	defer input.Close()
	err = sqlfile.Read(input, func(statement sqlfile.Statement) error {
		return errors.Join(command.Context().Err(), use(statement))
	})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
