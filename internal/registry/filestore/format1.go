package filestore

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/sqltext"
)

// format1Record is a shape as format 1 stored it, under a hash of its redacted text.
type format1Record struct {
	Database string `json:"database"`
	Text     string `json:"text"`
	// Rewrite is the leading plan. The earliest files lack it.
	Rewrite *struct {
		Text  string   `json:"text"`
		Rules []string `json:"rules"`
		Hints []string `json:"hints"`
	} `json:"rewrite"`
	Control    registry.State    `json:"control"`
	Quarantine string            `json:"quarantine"`
	Band       string            `json:"band"`
	Why        string            `json:"why"`
	Totals     registry.Verdicts `json:"totals"`
	Trials     []*format1Trial   `json:"trials"`
}

type format1Trial struct {
	Band    string         `json:"band"`
	Plan    string         `json:"plan"`
	State   registry.State `json:"state"`
	Slower  bool           `json:"slower"`
	Runs    int            `json:"runs"`
	Matches int            `json:"matches"`
	Timings []struct {
		Original  time.Duration `json:"original"`
		Rewritten time.Duration `json:"rewritten"`
	} `json:"timings"`
	Compared time.Time `json:"compared"`
}

// addFormat1Record files a record under today's digest. Several may be one shape now.
func addFormat1Record(records map[string]*registry.Record, digest string, value []byte) bool {
	var old format1Record
	if json.Unmarshal(value, &old) != nil || slices.Contains(old.Trials, nil) {
		return false
	}
	record := old.migrated()
	if record.Partial = isPartial(old.Text); !record.Partial {
		// Redaction left double quotes only around names.
		digest = sqltext.Digest(old.Database, []byte(old.Text), sqltext.Dialect{ANSIQuotes: true})
	}
	if present := records[digest]; present != nil {
		present.Join(record)
	} else {
		records[digest] = record
	}
	return record.Valid()
}

// isPartial reports whether redaction or clipping has lost some of a text's tokens.
func isPartial(text string) bool {
	return strings.HasSuffix(text, "…") || strings.HasSuffix(text, "? ...") || strings.Contains(text, "/*! ? */") ||
		strings.Contains(text, "\uFFFD") || text == registry.MalformedText
}

func (old *format1Record) migrated() *registry.Record {
	record := &registry.Record{Database: old.Database, Text: old.Text, Control: old.Control, Quarantine: old.Quarantine, Verdicts: old.Totals}
	if leader := old.Rewrite; leader != nil {
		id := fmt.Sprintf("%016x", xxhash.Sum64String(leader.Text))
		// A clipped text no longer gives its hash, but then only a promoted plan matters.
		if at := slices.IndexFunc(old.Trials, isPromoted); at >= 0 && strings.HasSuffix(leader.Text, "…") {
			id = old.Trials[at].Plan
		}
		record.Recipes = []*registry.Entry{{ID: id, Rewritten: leader.Text, Rules: leader.Rules, Hints: leader.Hints}}
	}
	// The band whose state was shown comes last.
	for _, shown := range []bool{false, true} {
		for _, trial := range old.Trials {
			if (trial.Band == old.Band) == shown {
				record.Join(trial.migrated(old.Why))
			}
		}
	}
	return record
}

func isPromoted(trial *format1Trial) bool { return trial.State == registry.Promoted }

func (t *format1Trial) migrated(why string) *registry.Record {
	proof := &registry.Proof{Recipe: t.Plan, State: t.State, Why: why, Slower: t.Slower, Runs: t.Runs, Matches: t.Matches, Compared: t.Compared}
	for _, pair := range t.Timings {
		proof.Original, proof.Rewritten = append(proof.Original, pair.Original), append(proof.Rewritten, pair.Rewritten)
	}
	return &registry.Record{Recipes: []*registry.Entry{{ID: t.Plan}}, Bands: []*registry.Band{{Name: t.Band, Proofs: []*registry.Proof{proof}}}}
}
