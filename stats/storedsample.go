package stats

import (
	"encoding/json"
	"fmt"
)

// storedSample is a Sample in a file: for each column, a value or null for
// each row.
type storedSample struct {
	Runs    []int      `json:"runs,omitempty"`
	Columns [][]*Value `json:"columns"`
}

// MarshalJSON implements json.Marshaler.
func (s *Sample) MarshalJSON() ([]byte, error) {
	stored := storedSample{Runs: s.runs, Columns: make([][]*Value, len(s.columns))}
	for i, c := range s.columns {
		if c == nil {
			continue
		}
		values := make([]*Value, len(c.ends))
		for code := 1; code < len(values); code++ {
			values[code] = new(Value(c.domain.appendText(nil, c.key(code))))
		}
		for _, code := range c.codes {
			stored.Columns[i] = append(stored.Columns[i], values[code])
		}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON implements json.Unmarshaler. The sample is of use once its
// table is in a Snapshot.
func (s *Sample) UnmarshalJSON(data []byte) error {
	s.stored = new(storedSample)
	if err := json.Unmarshal(data, s.stored); err != nil {
		return err
	}
	for _, values := range s.stored.Columns {
		if len(values) > 0 && s.rows > 0 && len(values) != s.rows {
			return fmt.Errorf("a sample has columns of %d and of %d rows", s.rows, len(values))
		}
		s.rows = max(s.rows, len(values))
	}
	if s.rows > maxSampleRows {
		return fmt.Errorf("a sample has %d rows, and the limit is %d", s.rows, maxSampleRows)
	}
	s.runs = s.stored.Runs
	return nil
}

func (s *Sample) attach(owner *TableStats, table *Table) {
	if s == nil {
		return
	}
	s.owner = owner
	if s.stored == nil {
		return
	}
	s.columns = make([]*sampleColumn, len(table.Columns))
	for i, values := range s.stored.Columns {
		if i >= len(s.columns) || len(values) == 0 || owner.Column(i) == nil {
			continue
		}
		collected := newCollector(table.Columns[i])
		for _, value := range values {
			if value == nil {
				collected.add(nil, 0)
			} else {
				collected.add([]byte(*value), len(*value))
			}
		}
		s.columns[i], _ = collected.finish()
	}
	s.stored = nil
}
