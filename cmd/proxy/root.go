package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/planwright/planwright/internal/settings"
)

// release is set by the linker in a release build.
var release string

// commands holds the constructor of each subcommand.
var commands []func() *cobra.Command

// register adds a subcommand. Each command's file calls it from init.
func register(command func() *cobra.Command) { commands = append(commands, command) }

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "proxy",
		Short: "Planwright makes an application's MySQL and MariaDB queries faster, with the same answers",
		Long: `Planwright is a MySQL-protocol proxy that rewrites and hints an application's
queries so that they run faster and give the same answers.

A flag beats a PLANWRIGHT_ variable, which beats the settings file. The
password of --user comes from PLANWRIGHT_PASSWORD or --password-file.`,
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetVersionTemplate("planwright {{.Version}}\n")
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, command.CommandPath())
	})
	root.PersistentFlags().String("config", "", "The settings `file`, in YAML (or "+settings.FileVariable+")")
	for _, command := range commands {
		root.AddCommand(command())
	}
	return root
}

func version() string {
	if build, ok := debug.ReadBuildInfo(); ok && release == "" {
		return build.Main.Version
	}
	return release
}

// addAccountFlags adds the flags that say where the server is and how the
// proxy logs in to it.
func addAccountFlags(command *cobra.Command) {
	settings.AddFlag(command.Flags(), "backend", "backend")
	settings.AddFlag(command.Flags(), "user", "user")
	settings.AddFlag(command.Flags(), "password-file", "password_file")
}

// addConnectionFlags is addAccountFlags for a command that works in one database.
func addConnectionFlags(command *cobra.Command) {
	addAccountFlags(command)
	settings.AddFlag(command.Flags(), "database", "database")
}

// loadSettings reads the command's flags, the environment and the settings file.
func loadSettings(command *cobra.Command) (settings.Settings, error) {
	path := command.Flag("config").Value.String()
	return settings.Load(cmp.Or(path, os.Getenv(settings.FileVariable)), command.Flags())
}

// printJSON leaves < and > as they are, so that SQL stays readable.
func printJSON[Report any](w io.Writer, report Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}
