package stats

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/schema"
)

// The file was written by proxy stats --with-rows, and must open for as long as
// format 1 is promised.
func TestFormat1(t *testing.T) {
	snapshot, err := ReadFile("testdata/format1.json")
	if err != nil {
		t.Fatal(err)
	}
	nation := snapshot.Table("shop", "nation")
	if snapshot.Server().Flavor != engine.MySQL || nation.Stats.Rows != 25 || nation.ForeignKeys[0].ParentTable != "region" {
		t.Errorf("got %+v", nation)
	}
	if share := equalShare(nation, "region_id", "2"); share != 0.2 {
		t.Errorf("Europe's share is %v", share)
	}
	if sample := nation.Stats.Sample; sample.Equal(1, []byte("Spain")).And(sample.Equal(2, []byte("2"))).Count() != 1 {
		t.Error("the rows were not kept")
	}
	if view := snapshot.Table("shop", "customer_totals").View; !strings.HasPrefix(view.SQL, "select") {
		t.Errorf("the view is %+v", view)
	}
}

func TestFileRoundTrip(t *testing.T) {
	table, _ := generated(500)
	bytes := &Table{Table: &schema.Table{Schema: "s", Name: "bytes", Columns: []*schema.Column{{Name: "b", Type: "varbinary"}}}}
	bytes.Stats = Summarize(bytes, [][][]byte{{{0xFF}}, {{0xFE}}, {{}}, {nil}})
	path := filepath.Join(t.TempDir(), "catalog.json")
	if err := NewSnapshot(engine.Server{Flavor: engine.MariaDB, FoldsTableNames: true}, table, bytes).WriteFile(path); err != nil {
		t.Fatal(err)
	}
	snapshot, err := ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	again, bound := snapshot.Table("S", "T"), Bound{Value: []byte("2022-02-02")}
	if again.Definition != table.Definition || again.Stats.Column(3).Range(bound, Bound{}) != table.Stats.Column(3).Range(bound, Bound{}) ||
		again.Stats.Sample.Range(3, bound, Bound{}).Count() != table.Stats.Sample.Range(3, bound, Bound{}).Count() {
		t.Error("the table came back different")
	}
	if again = snapshot.Table("s", "bytes"); equalShare(again, "b", "\xff") != 0.25 || again.Stats.Sample.Null(0).Count() != 1 {
		t.Errorf("bytes came back as %+v", again.Stats.Column(0))
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("others may read the file: %v, %v", info.Mode(), err)
	}
}

func TestBadFiles(t *testing.T) {
	table := func(rest string) string {
		return `{"format":1,"server":{"flavor":"mysql"},"tables":[{"schema":"s","name":"t","columns":[{"name":"a","type":"int"}]` + rest + `}]}`
	}
	for content, want := range map[string]string{
		"":                                    "line 1",
		"{\n\n]":                              "line 3",
		`{}`:                                  `"format" is missing`,
		`{"format":3,"novelty":1}`:            "newer",
		`{"format":1}`:                        "server.flavor",
		table(`,"bukets":1`):                  "bukets",
		table(`,"indexes":[null]`):            "an index needs",
		table(`,"stats":{"rows":-1}`):         "negative",
		table(`,"layout":{"buckets":4}`):      "need each other",
		table(`,"layout":{"sort_key":["b"]}`): "no column b",
		table(`,"layout":{"hot_keys":{"a":[{"value":1,"share":50}]}}`):      "from 0 to 1",
		table(`,"indexes":[{"name":"i","parts":[{"column":1}]}]`):           "index i",
		table(`,"stats":{"rows":1,"sample":{"columns":[["1"],["1","2"]]}}`): "of 1 and of 2 rows",
		table(`,"stats":{"rows":1,"columns":[{"common":[{"value":[]}]}]}`):  "a value must be",
	} {
		path := filepath.Join(t.TempDir(), "bad.json")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadFile(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}

func TestBadSettings(t *testing.T) {
	for key, spoil := range map[string]func(*Config){
		"ddl_window":  func(c *Config) { c.DDLWindow = 0 },
		"sample_rows": func(c *Config) { c.SampleRows = 1 << 20 },
		"duty":        func(c *Config) { c.Duty = 2 },
		"memory_mb":   func(c *Config) { c.MemoryMB = 0 },
		"exclude":     func(c *Config) { c.Exclude = []string{"orders"} },
	} {
		config := DefaultConfig()
		if spoil(&config); config.Validate() == nil || !strings.HasPrefix(config.Validate().Error(), key) {
			t.Errorf("%s: got %v", key, config.Validate())
		}
	}
}
