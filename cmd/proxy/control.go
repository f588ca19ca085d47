package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/planwright/planwright/internal/admin"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/settings"
)

func init() { register(newControlCommand) }

func newControlCommand() *cobra.Command {
	control := &cobra.Command{
		Use:   "control",
		Short: "Look at a running proxy's shapes, and change what it does",
		Long: `Control calls the API of a running proxy. Every change holds at once, and no
connection is dropped. Run it as the proxy's OS user, and it finds the token that
the proxy made. Otherwise give PLANWRIGHT_ADMIN_TOKEN or --token-file.

With --store it works on a fleet's shared store, and needs no proxy. A change
reaches every proxy of the fleet within two seconds, either way.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	settings.AddFlag(control.PersistentFlags(), "admin", "admin.listen")
	settings.AddFlag(control.PersistentFlags(), "token-file", "admin.token_file")
	addStoreFlags(control.PersistentFlags())
	control.PersistentFlags().Bool("json", false, "Print the API's answer as it is")
	add := func(use, short string, args cobra.PositionalArgs, run func(*adminClient, []string) error) *cobra.Command {
		added := &cobra.Command{Use: use, Short: short, Args: args, RunE: func(command *cobra.Command, args []string) error {
			client, err := newAdminClient(command)
			if err != nil {
				return err
			}
			return run(client, args)
		}}
		control.AddCommand(added)
		return added
	}
	var fold, everywhere bool
	var database string
	shapes := add("shapes [WORD...]", "List the shapes that hold the words, those that took most time first", cobra.ArbitraryArgs,
		func(client *adminClient, words []string) error { return listShapes(client, words, database, fold) })
	shapes.Flags().BoolVar(&fold, "fold", false, "Show a shape on one line for all databases")
	shapes.Flags().StringVar(&database, "in", "", "List only the shapes of this `database`")
	add("pin DIGEST", "Send a shape's rewrite, whatever the timings say", cobra.ExactArgs(1), controlShape("pin", &everywhere))
	add("block DIGEST", "Never rewrite or compare a shape", cobra.ExactArgs(1), controlShape("block", &everywhere)).
		Flags().BoolVar(&everywhere, "all-databases", false, "Block the shape in every database, also those yet to come")
	add("reset DIGEST", "Forget a shape's verdicts, pin, block and quarantine", cobra.ExactArgs(1), controlShape("reset", &everywhere)).
		Flags().BoolVar(&everywhere, "all-databases", false, "Lift the block and the quarantines that cover every database, and nothing else")
	add("prove DIGEST", "Compare a shape's next call before all others, outside the budget", cobra.ExactArgs(1), controlShape("prove", &everywhere))
	control.AddCommand(newProposeCommand())
	add("proposals DIGEST", "Show a shape's text with its values numbered, and its proposals", cobra.ExactArgs(1), listProposals)
	add("withdraw DIGEST PROPOSAL", "Take a proposal back", cobra.ExactArgs(2), withdrawProposal)
	add("mode [passthrough|shadow|rewrite|auto]", "Show the mode, or change it; one more cautious than the settings' outlasts a restart", cobra.MaximumNArgs(1), controlMode)
	add("rules", "List the rules and whether each is on", cobra.NoArgs, listRules)
	add("rule NAME on|off", "Switch a rule on or off; off outlasts a restart", cobra.ExactArgs(2), switchRule)
	add("fleet", "List the proxies that share the store, and their totals", cobra.NoArgs, listMembers)
	add("link", "Print an address that opens the page signed in", cobra.NoArgs, printSecret(admin.Link))
	add("token", "Print the API's token", cobra.NoArgs, printSecret(func(_, token string) string { return token }))
	return control
}

func printSecret(format func(page, token string) string) func(*adminClient, []string) error {
	return func(client *adminClient, _ []string) error {
		if client.token == "" {
			return client.noToken()
		}
		_, err := fmt.Fprintln(client.out, format(client.base.String()+"/", client.token))
		return err
	}
}

func listShapes(client *adminClient, words []string, database string, fold bool) error {
	query := url.Values{"search": {strings.Join(words, " ")}, "database": {database}}
	if fold {
		query.Set("fold", "databases")
	}
	path := "queries?" + query.Encode()
	return callAdmin(client, http.MethodGet, path, "", func(out io.Writer, shapes []registry.Folded) {
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "DIGEST\tSTATE\tCALLS\tMATCH\tMISMATCH\tINCONCLUSIVE\tSPEEDUP\tDATABASE\tTEXT")
		for _, s := range shapes {
			where := cmp.Or(printable(s.Database), "-")
			if s.Databases > 1 {
				where = fmt.Sprintf("(%d)", s.Databases)
			}
			fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%d\t%s\t%s\t%s\n",
				s.Digest, s.State, s.Calls, s.Match, s.Mismatch, s.Inconclusive, estimateMark(s.Basis)+speedupText(s.Speedup), where, excerpt(s.Text))
		}
		_ = table.Flush()
	})
}

func controlShape(action string, everywhere *bool) func(*adminClient, []string) error {
	return func(client *adminClient, args []string) error {
		path := shapePath(args[0]) + "/" + action
		if *everywhere {
			path += "?databases=all"
		}
		return callAdmin(client, http.MethodPost, path, "", func(out io.Writer, shape registry.Summary) {
			fmt.Fprintln(out, shape.Digest, shape.State)
			if action == "prove" {
				fmt.Fprintln(out, shape.Proof)
			}
		})
	}
}

func controlMode(client *adminClient, args []string) error {
	method, body := http.MethodGet, ""
	if len(args) == 1 {
		method, body = http.MethodPut, fmt.Sprintf(`{"mode": %q}`, args[0])
	}
	return callAdmin(client, method, "mode", body, func(out io.Writer, answer struct{ Mode string }) {
		fmt.Fprintln(out, answer.Mode)
	})
}

func listRules(client *adminClient, _ []string) error {
	return callAdmin(client, http.MethodGet, "rules", "", func(out io.Writer, rules []registry.Rule) {
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		for _, rule := range rules {
			fmt.Fprintf(table, "%s\t%s\t%s\n", rule.Name, onOrOff(rule.Enabled), rule.Summary)
		}
		_ = table.Flush()
	})
}

func switchRule(client *adminClient, args []string) error {
	name, position := args[0], args[1]
	if position != "on" && position != "off" {
		return fmt.Errorf("a rule is switched on or off, not %q", position)
	}
	body := fmt.Sprintf(`{"enabled": %t}`, position == "on")
	return callAdmin(client, http.MethodPut, "rules/"+url.PathEscape(name), body, func(out io.Writer, rule registry.Rule) {
		fmt.Fprintln(out, name, onOrOff(rule.Enabled))
	})
}

func onOrOff(enabled bool) string {
	if enabled {
		return "on"
	}
	return "off"
}

func estimateMark(basis registry.Basis) string {
	if basis == registry.Estimated {
		return "~"
	}
	return ""
}

func speedupText(speedup float64) string {
	switch {
	case speedup <= 0:
		return "-"
	case speedup < 10:
		return fmt.Sprintf("%.2fx", speedup)
	}
	return fmt.Sprintf("%.0fx", speedup)
}

// printable blanks whatever in a client's text a terminal would obey.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}

// excerpt fits a client's text into one cell of a table.
func excerpt(text string) string {
	const width = 60
	runes := []rune(printable(text))
	if len(runes) > width {
		runes = append(runes[:width-1], '…')
	}
	return string(runes)
}
