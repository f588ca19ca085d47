package stats

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/schema"
)

// fileFormat is the version of the catalog file that this build writes.
const fileFormat = 2

type catalogFile struct {
	Format int           `json:"format"`
	Server engine.Server `json:"server"`
	Tables []*Table      `json:"tables"`
}

// Encode writes the snapshot as a catalog file.
func (s *Snapshot) Encode(w io.Writer) error {
	// A line for each table keeps a large file easy to search and to compare.
	server, err := json.Marshal(s.server)
	if err != nil {
		return err
	}
	lead := fmt.Sprintf(`{"format":%d,"server":%s,"tables":[`, fileFormat, server)
	if _, err := io.WriteString(w, lead); err != nil {
		return err
	}
	separator := "\n"
	for _, table := range s.Tables() {
		line, err := json.Marshal(table)
		if err != nil {
			return fmt.Errorf("%s: %w", table.QualifiedName(), err)
		}
		if _, err := fmt.Fprintf(w, "%s%s", separator, line); err != nil {
			return err
		}
		separator = ",\n"
	}
	_, err = io.WriteString(w, "\n]}\n")
	return err
}

// WriteFile replaces the file at path in one step. Only its owner may read it,
// since statistics hold values from rows.
func (s *Snapshot) WriteFile(path string) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err == nil {
		defer os.Remove(file.Name())
		if err = errors.Join(s.Encode(file), file.Sync(), file.Close()); err == nil {
			err = os.Rename(file.Name(), path)
		}
	}
	if err != nil {
		return fmt.Errorf("write catalog %s: %w", path, err)
	}
	return nil
}

// ReadFile reads a catalog file.
func ReadFile(path string) (*Snapshot, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read catalog: %w", err)
	}
	file, err := decodeFile(data)
	if err != nil {
		return nil, fmt.Errorf("catalog %s: %w", path, err)
	}
	return NewSnapshot(file.Server, file.Tables...), nil
}

func decodeFile(data []byte) (*catalogFile, error) {
	// The format comes first, since a newer one may have fields unknown here.
	var head struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
		}
		return nil, err
	}
	switch {
	case head.Format > fileFormat:
		return nil, fmt.Errorf("format %d is from a newer Planwright; this one reads format %d", head.Format, fileFormat)
	case head.Format < 1:
		return nil, fmt.Errorf(`"format" is missing; this Planwright reads format %d`, fileFormat)
	}
	file, decoder := new(catalogFile), json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(file); err != nil {
		return nil, err
	}
	return file, file.validate()
}

func (f *catalogFile) validate() error {
	if !slices.Contains([]engine.Flavor{engine.MySQL, engine.MariaDB, engine.Unknown}, f.Server.Flavor) {
		return fmt.Errorf("server.flavor is %q, not mysql or mariadb", f.Server.Flavor)
	}
	seen := map[schema.Name]bool{}
	for i, table := range f.Tables {
		if table == nil || table.Table == nil || table.Schema == "" || table.Name == "" {
			return fmt.Errorf("table number %d lacks a schema or a name", i+1)
		}
		key := table.QualifiedName().Key(f.Server)
		if seen[key] {
			return fmt.Errorf("table %s is there twice", table.QualifiedName())
		}
		seen[key] = true
		for _, check := range []func(*Table) error{checkDefinition, checkLayout, checkStats} {
			if err := check(table); err != nil {
				return fmt.Errorf("table %s: %w", table.QualifiedName(), err)
			}
		}
	}
	return nil
}

func checkDefinition(t *Table) error {
	if t.IsSharded() && (len(t.Placement.Columns) == 0 || slices.Min(t.Placement.Columns) < 0 || slices.Max(t.Placement.Columns) >= len(t.Columns)) {
		return errors.New("placement.columns must hold positions of its columns")
	}
	if len(t.Columns) == 0 || slices.ContainsFunc(t.Columns, func(c *schema.Column) bool { return c == nil || c.Name == "" || c.Type == "" }) {
		return errors.New("it needs columns, each with a name and a type")
	}
	for _, index := range t.Indexes {
		if index == nil || index.Name == "" || len(index.Parts) == 0 {
			return errors.New("an index needs a name and parts")
		}
		if slices.ContainsFunc(index.Parts, func(p schema.IndexPart) bool { return p.Column < -1 || p.Column >= len(t.Columns) }) {
			return fmt.Errorf("index %s has a column past the table's %d, which are counted from 0", index.Name, len(t.Columns))
		}
	}
	for _, key := range t.ForeignKeys {
		if len(key.Columns) != len(key.ParentColumns) || slices.ContainsFunc(key.Columns, func(c int) bool { return c < 0 || c >= len(t.Columns) }) {
			return fmt.Errorf("the columns of its foreign key to %s do not fit", key.ParentTable)
		}
	}
	return nil
}

func checkLayout(t *Table) error {
	layout := t.Layout
	if layout == nil {
		return nil
	}
	if layout.Buckets < 0 || (layout.Buckets == 0) != (len(layout.BucketKey) == 0) {
		return errors.New("layout: buckets and bucket_key need each other")
	}
	names := slices.Concat(layout.BucketKey, layout.SortKey)
	for name, keys := range layout.HotKeys {
		if names = append(names, name); !areShares(0, keys, nil) {
			return fmt.Errorf("layout: the shares of the hot keys of %s must be from 0 to 1, in sum too", name)
		}
	}
	for _, name := range names {
		if t.ColumnIndex(name) < 0 {
			return fmt.Errorf("layout: there is no column %s", name)
		}
	}
	return nil
}

func checkStats(t *Table) error {
	s := t.Stats
	switch {
	case s == nil:
		return nil
	case s.Rows < 0 || s.RowSize < 0:
		return errors.New("stats: rows and row_size cannot be negative")
	case len(s.Columns) > len(t.Columns):
		return fmt.Errorf("stats: there are %d columns for the table's %d", len(s.Columns), len(t.Columns))
	case !slices.Contains([]Coverage{"", Whole, Spread, Head}, s.Coverage):
		return fmt.Errorf("stats: coverage is %q, not whole, spread or head", s.Coverage)
	}
	for i, column := range s.Columns {
		if column != nil && (column.Distinct < 0 || column.Observations < 0 || !areShares(column.NullShare, column.Common, column.Histogram)) {
			return fmt.Errorf("stats: column %s: counts cannot be negative, and shares must be from 0 to 1, in sum too", t.Columns[i].Name)
		}
	}
	return nil
}

func areShares(first float64, values []Frequency, buckets []Bucket) bool {
	const rounding = 0.05
	sum, least := first, first
	for _, value := range values {
		sum, least = sum+value.Share, min(least, value.Share)
	}
	for _, bucket := range buckets {
		sum, least = sum+bucket.Share, min(least, bucket.Share)
	}
	return least >= 0 && sum <= 1+rounding
}
