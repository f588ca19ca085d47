package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/planwright/planwright/internal/registry"
)

func newProposeCommand() *cobra.Command {
	var file, hints string
	command := &cobra.Command{
		Use:   "propose DIGEST (--sql FILE | --hints TEXT)",
		Short: "Have your own text or hints for a shape proven, and then used",
		Long: `Propose gives a shape a rewrite of your own. No client gets it before it has given
the original's answer for several different values, and has been measured faster.
In the text, :1, :2 and so on stand for the shape's values; "proxy control
proposals DIGEST" shows them, and how each proposal is doing.`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			sql, err := readProposal(file, command.InOrStdin())
			if err != nil {
				return fmt.Errorf("--sql: %w", err)
			}
			client, err := newAdminClient(command)
			if err != nil {
				return err
			}
			body, _ := json.Marshal(map[string]string{"sql": string(sql), "hints": hints})
			return callAdmin(client, http.MethodPost, shapePath(args[0])+"/proposals", string(body), printProposal)
		},
	}
	command.Flags().StringVar(&file, "sql", "", "A file that holds one SELECT, or - for standard input")
	command.Flags().StringVar(&hints, "hints", "", "Hints for the client's own text, such as STRAIGHT_JOIN or optimizer_search_depth=1")
	addAccountFlags(command)
	command.MarkFlagsOneRequired("sql", "hints")
	command.MarkFlagsMutuallyExclusive("sql", "hints")
	return command
}

func readProposal(file string, stdin io.Reader) ([]byte, error) {
	switch file {
	case "":
		return nil, nil
	case "-":
		return io.ReadAll(stdin)
	}
	return os.ReadFile(file)
}

func shapePath(digest string) string { return "queries/" + url.PathEscape(digest) }

func printProposal(out io.Writer, proposal registry.Proposal) {
	fmt.Fprintf(out, "%s %s\n  %s\n  %s\n", proposal.ID, proposal.State, printable(proposal.SQL+proposal.Hints), printable(proposal.Proof))
}

func listProposals(client *adminClient, args []string) error {
	return callAdmin(client, http.MethodGet, shapePath(args[0]), "", func(out io.Writer, shape registry.Detail) {
		fmt.Fprintln(out, printable(shape.Numbered))
		for _, proposal := range shape.Proposals {
			printProposal(out, proposal)
		}
	})
}

func withdrawProposal(client *adminClient, args []string) error {
	path := shapePath(args[0]) + "/proposals/" + url.PathEscape(args[1])
	return callAdmin(client, http.MethodDelete, path, "", func(out io.Writer, shape registry.Summary) { fmt.Fprintln(out, shape.Digest, shape.State) })
}
