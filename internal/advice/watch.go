package advice

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/stats"
)

// Added is an advised index that has since been built.
type Added struct {
	Table            string   `json:"table"`
	Name             string   `json:"name"`
	Digests          []string `json:"digests"`
	EstimatedSpeedup float64  `json:"estimated_speedup"`
	// The times are those of a mean call. The last two are 0 until calls have come.
	BeforeSeconds   float64 `json:"before_seconds"`
	AfterSeconds    float64 `json:"after_seconds"`
	MeasuredSpeedup float64 `json:"measured_speedup"`
}

// watch follows an index from when it is advised. It is stored.
type watch struct {
	Create  string      `json:"create"`
	Schema  string      `json:"schema"`
	Table   string      `json:"table"`
	Parts   []namedPart `json:"parts"`
	Digests []string    `json:"digests"`
	Speedup float64     `json:"estimated_speedup"`
	// Before has the helped shapes' calls until it was last advised, and After those since it was built.
	Before map[string]sum `json:"before"`
	After  map[string]sum `json:"after,omitempty"`

	// counted has the registry's sums as they were last added to After.
	counted map[string]sum
}

// namedPart outlasts a change in the order of the table's columns.
type namedPart struct {
	Column     string `json:"column"`
	Prefix     int    `json:"prefix,omitempty"`
	Descending bool   `json:"descending,omitempty"`
}

type sum struct {
	Calls   uint64  `json:"calls"`
	Seconds float64 `json:"seconds"`
}

func newWatch(x *Index, summaries []registry.Summary) *watch {
	t := x.index.table
	w := &watch{Create: x.Create, Schema: t.Schema, Table: t.Name, Digests: x.Digests, Speedup: x.Speedup, Before: sumsOf(x.Digests, summaries)}
	for _, part := range x.index.Parts {
		w.Parts = append(w.Parts, namedPart{t.Columns[part.Column].Name, part.Prefix, part.Descending})
	}
	return w
}

func sumsOf(digests []string, summaries []registry.Summary) map[string]sum {
	sums := map[string]sum{}
	for _, s := range summaries {
		if slices.Contains(digests, s.Digest) {
			sums[s.Digest] = sum{s.Calls, s.Seconds}
		}
	}
	return sums
}

// Follow finds the advised indexes that now exist, and sets their shapes' times against the earlier ones.
func (l *Live) Follow(catalog *stats.Snapshot, summaries func() []registry.Summary) {
	report := *l.Report()
	report.Added, summaries = []Added{}, sync.OnceValue(summaries)
	for _, w := range slices.Backward(l.watched) {
		definition := catalog.Definition(w.Schema, w.Table)
		if definition == nil {
			continue // The catalog may not have read it yet.
		}
		name, table := w.builtAs(definition), definition.QualifiedName().String()
		if name != "" {
			report.Indexes = slices.DeleteFunc(slices.Clone(report.Indexes), func(x *Index) bool { return x.Create == w.Create })
		}
		if name == "" || slices.ContainsFunc(report.Added, func(a Added) bool { return a.Table == table && a.Name == name }) {
			w.After, w.counted = nil, nil
			continue
		}
		if w.After == nil {
			w.After = map[string]sum{}
			l.observed.Store(true)
		}
		w.count(sumsOf(w.Digests, summaries()))
		report.Added = append(report.Added, w.gain(table, name))
	}
	l.report.Store(&report)
}

// count adds the calls since it was last called. The registry's sums start again for a shape that had to make room.
func (w *watch) count(now map[string]sum) {
	for digest, is := range now {
		after := w.After[digest]
		if was := w.counted[digest]; w.counted != nil && is.Calls > was.Calls && is.Seconds > was.Seconds {
			after = sum{after.Calls + is.Calls - was.Calls, after.Seconds + is.Seconds - was.Seconds}
		}
		w.After[digest] = after
	}
	w.counted = now
}

// gain weighs each shape's earlier mean by its later calls, so that a change in the mix is no gain.
func (w *watch) gain(table, name string) Added {
	added := Added{Table: table, Name: name, Digests: w.Digests, EstimatedSpeedup: w.Speedup}
	var earlierCalls, earlier, calls, would, took float64
	for digest, before := range w.Before {
		earlierCalls, earlier = earlierCalls+float64(before.Calls), earlier+before.Seconds
		if n := float64(w.After[digest].Calls); before.Calls > 0 {
			calls, would, took = calls+n, would+n*before.Seconds/float64(before.Calls), took+w.After[digest].Seconds
		}
	}
	if added.BeforeSeconds = earlier / max(earlierCalls, 1); calls > 0 && took > 0 {
		added.BeforeSeconds, added.AfterSeconds, added.MeasuredSpeedup = would/calls, took/calls, would/took
	}
	return added
}

// builtAs returns the name of an index of the table that does the advised one's work, or "".
func (w *watch) builtAs(table *schema.Table) string {
	var wanted parts
	for _, part := range w.Parts {
		wanted = append(wanted, schema.IndexPart{Column: table.ExactColumnIndex(part.Column), Prefix: part.Prefix, Descending: part.Descending})
	}
	if at := slices.IndexFunc(table.Indexes, func(built *schema.Index) bool { return !built.Invisible && startsWith(built.Parts, wanted) }); at >= 0 {
		return table.Indexes[at].Name
	}
	return ""
}

const watchFormat = 1

type watchFile struct {
	Format  int      `json:"format"`
	Indexes []*watch `json:"indexes"`
}

// Load takes up the indexes that Save has written. A missing file has none.
func (l *Live) Load(path string) error {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var file watchFile
	if err := json.Unmarshal(content, &file); err != nil {
		return err
	} else if file.Format != watchFormat {
		return fmt.Errorf("it is of format %d, and this version reads %d", file.Format, watchFormat)
	}
	l.watched, l.saved = slices.DeleteFunc(file.Indexes, func(w *watch) bool { return w == nil || len(w.Parts) == 0 }), content
	return nil
}

// Save writes the indexes that have been advised, and the times of their shapes, if those have changed.
func (l *Live) Save(path string) error {
	content, err := json.Marshal(watchFile{watchFormat, l.watched})
	if err != nil || len(l.watched) == 0 || bytes.Equal(content, l.saved) {
		return err
	}
	temporary := path + ".new"
	if err := os.WriteFile(temporary, content, 0o600); err != nil {
		return err
	}
	if err = os.Rename(temporary, path); err == nil {
		l.saved = content
	}
	return err
}
