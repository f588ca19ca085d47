package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/registry/filestore"
	"github.com/planwright/planwright/internal/settings"
)

// explainTuning is what a proxy has measured for the query's shape.
type explainTuning struct {
	// State is empty for a shape that the proxy does not know. Proof is the evidence for it, in words.
	State registry.State `json:"state"`
	Proof string         `json:"proof"`
	// Search is nil if there has been none.
	Search *registry.Search `json:"search"`
}

// readTuning goes by the flags alone. A configuration file may well name the folder of a running proxy, which is locked.
func readTuning(command *cobra.Command, s settings.Settings, digest string) (tuning *explainTuning, err error) {
	var detail registry.Detail
	switch {
	case command.Flags().Changed("admin"):
		detail, err = askForDetail(command, digest)
	case command.Flags().Changed("state-dir"), command.Flags().Changed("store"):
		detail, err = storedDetail(s, digest)
	default:
		return nil, nil
	}
	return &explainTuning{State: detail.State, Proof: detail.Proof, Search: detail.Search}, err
}

func askForDetail(command *cobra.Command, digest string) (detail registry.Detail, err error) {
	client, err := newAdminClient(command)
	if err != nil {
		return detail, err
	}
	var known []registry.Summary
	if err := getJSON(client, "queries?search="+digest, &known); err != nil || len(known) == 0 {
		return detail, err
	}
	err = getJSON(client, "queries/"+digest, &detail)
	return detail, err
}

func getJSON[T any](client *adminClient, path string, answer *T) error {
	client.asJSON = false
	return callAdmin(client, http.MethodGet, path, "", func(_ io.Writer, got T) { *answer = got })
}

func storedDetail(s settings.Settings, digest string) (detail registry.Detail, err error) {
	if _, err := os.Stat(filepath.Join(s.Dispatch.StateDir, filestore.FileName)); err != nil && s.Dispatch.Store.URL == "" {
		return detail, err
	}
	shapes, err := openRegistry(s)
	if err != nil {
		return detail, fmt.Errorf("%w; a running proxy can be asked with --admin", err)
	}
	if shape := shapes.Find(digest); shape != nil {
		detail = shape.Detail()
	}
	return detail, shapes.Close()
}

func (t *explainTuning) print(out *bytes.Buffer, digest string) {
	fmt.Fprintf(out, "\nTuning of shape %s\n", digest)
	if t.Proof != "" {
		fmt.Fprintf(out, "  %s: %s\n", t.State, printable(t.Proof))
	}
	search := t.Search
	if search == nil {
		out.WriteString("  It has not been searched.\n")
		return
	}
	fmt.Fprintf(out, "  Searched for %s, last on %s: %d candidates run, %d skipped.\n",
		secondsText(search.Seconds), search.Time.Format(time.DateTime), search.Runs, search.Skipped)
	if search.Result != "" {
		fmt.Fprintf(out, "  Result: %s.\n", printable(search.Result))
	}
	if len(search.Tried) == 0 {
		return
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "    original\t%s\t\n", secondsText(search.OriginalSeconds))
	for _, attempt := range search.Tried {
		fmt.Fprintf(table, "    %s\t%s\t%s\n", strings.ReplaceAll(string(attempt.Outcome), "_", " "), secondsText(attempt.Seconds), printable(attempt.How))
	}
	_ = table.Flush() // It writes to memory.
}
