package filestore

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/sqltext"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contentOf(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

func dirWith(t *testing.T, content []byte) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, FileName), content, 0o600))
	return dir
}

func load(t *testing.T, dir string) (*Store, registry.Contents) {
	t.Helper()
	store := New(dir)
	contents, err := store.Read(registry.Cursor{})
	must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store, contents
}

// fileOf returns a file of the given format with the given records.
func fileOf(t *testing.T, format string, records map[string]string) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), FileName)
	db, err := bbolt.Open(path, 0o600, nil)
	must(t, err)
	must(t, db.Update(func(tx *bbolt.Tx) error {
		meta, _ := tx.CreateBucket(metaBucket)
		shapes, _ := tx.CreateBucket(shapesBucket)
		for digest, record := range records {
			must(t, shapes.Put([]byte(digest), []byte(record)))
		}
		return meta.Put(formatKey, []byte(format))
	}))
	must(t, db.Close())
	return contentOf(t, path)
}

// A copy of a file that was never closed is what kill -9 leaves.
func TestWhatIsSavedSurvivesWithoutAClose(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	store, _ := load(t, dir)
	want := registry.Contents{
		Cursor: opened, Whole: true,
		Orders:  &registry.Orders{Switches: registry.Switches{Mode: registry.Shadow, Disabled: []string{"a"}}},
		Records: map[string]*registry.Record{"kept": {Text: "SELECT ?", Control: registry.Blocked}, "gone": {}},
	}
	for _, change := range []registry.Contents{want, {Records: map[string]*registry.Record{"gone": nil}}} {
		_, err := store.Update(opened, func(registry.Contents) registry.Contents { return change })
		must(t, err)
	}
	delete(want.Records, "gone")
	if _, got := load(t, dirWith(t, contentOf(t, store.path))); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

// The file's four records have one text, so they are one shape now.
func TestTheEarliestFormat1OpensAndTheBlockWins(t *testing.T) {
	dir := dirWith(t, contentOf(t, "testdata/format1.db"))
	for range 2 {
		store, got := load(t, dir)
		record := got.Records[sqltext.Digest("shop", []byte("SELECT 1"), sqltext.Dialect{})]
		if len(got.Records) != 1 || record == nil || record.Control != registry.Blocked || record.Quarantine == "" || record.Verdicts.Match != 10 {
			t.Fatalf("got %+v", record)
		}
		must(t, store.Close())
	}
}

func TestFormat1RecordsFindTheirShapes(t *testing.T) {
	_, got := load(t, dirWith(t, fileOf(t, "1", map[string]string{
		"a": `{"database":"d","text":"SELECT \"a\" FROM t WHERE n IN (?, ?)","control":"pinned"}`,
		"b": `{"database":"d","text":"SELECT \"a\" FROM t WHERE n IN (?)","control":"blocked"}`,
		"c": `{"database":"d","text":"SELECT \"a\" FROM t WHERE n IN (?, ?, ?)","control":"pinned"}`,
		"d": `{"database":"d","text":"SELECT a FROM t WHERE s = ? ...","control":"blocked"}`,
		"e": `{"database":"d","text":"SELECT a, b…","quarantine":"other values"}`,
	})))
	merged := got.Records[sqltext.Digest("d", []byte(`SELECT "a" FROM t WHERE n IN (1, 2, 3, 4)`), sqltext.Dialect{ANSIQuotes: true})]
	if len(got.Records) != 3 || merged == nil || merged.Control != registry.Blocked || !got.Records["d"].Partial || !got.Records["e"].Partial {
		t.Errorf("got %+v", got.Records)
	}
}

// bbolt commits by writing one of its first two pages last, so a file with the
// old ones is what a crash just before the end of the migration leaves.
func TestACrashDuringTheMigrationLosesNothing(t *testing.T) {
	before := contentOf(t, "testdata/format1.db")
	store, want := load(t, dirWith(t, before))
	torn := contentOf(t, store.path)
	copy(torn, before[:2*4096])
	if _, got := load(t, dirWith(t, torn)); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestABadStoreIsReportedAndLeftIntact(t *testing.T) {
	good := contentOf(t, "testdata/format1.db")
	noise := bytes.Clone(good)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise[2*4096:])
	for name, c := range map[string]struct {
		content []byte
		want    string
	}{
		"newer":      {fileOf(t, "3", nil), "format 3"},
		"empty":      {[]byte{}, "empty"},
		"text":       {[]byte("not a store"), "damaged"},
		"truncated":  {good[:2*4096], "damaged"},
		"noise":      {noise, "damaged"},
		"bad record": {bytes.ReplaceAll(good, []byte(`"trials":`), []byte(`"trials"!`)), "damaged"},
		"switches":   {fileOf(t, "2", nil), "damaged"},
	} {
		store := New(dirWith(t, c.content))
		if _, err := store.Read(registry.Cursor{}); err == nil || !strings.Contains(err.Error(), c.want) || !bytes.Equal(contentOf(t, store.path), c.content) {
			t.Errorf("%s: got %v, or the file changed", name, err)
		}
	}
}

func TestAStoreInUseOpensOnceItIsFree(t *testing.T) {
	dir := t.TempDir()
	outgoing, _ := load(t, dir)
	incoming := New(dir)
	if _, err := incoming.Read(registry.Cursor{}); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Fatalf("got %v", err)
	}
	must(t, outgoing.Close())
	_, err := incoming.Read(registry.Cursor{})
	must(t, err)
	must(t, incoming.Close())
}
