package sqlstore

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

func storeOf(t *testing.T, login dbserver.Login) *Store {
	config := DefaultConfig()
	config.URL, config.Password = fmt.Sprintf("mysql://%s@%s/%s", login.User, login.Addr, login.Database), login.Password
	store := New(config)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func block(t *testing.T, store *Store, digests ...string) registry.Cursor {
	t.Helper()
	change := registry.Contents{Records: map[string]*registry.Record{}}
	for _, digest := range digests {
		change.Records[digest] = &registry.Record{Control: registry.Blocked}
	}
	cursor, err := store.Update(registry.Cursor{}, func(registry.Contents) registry.Contents { return change })
	if err != nil {
		t.Fatal(err)
	}
	return cursor
}

func read(t *testing.T, store *Store, after registry.Cursor) registry.Contents {
	t.Helper()
	news, err := store.Read(after)
	if err != nil {
		t.Fatal(err)
	}
	return news
}

func TestBadSettingsAreNamedWithoutThePassword(t *testing.T) {
	for url, want := range map[string]string{
		"mysql://u:hunter2@db/d": PasswordVariable, "mysql://u:hunter2%zz@db/d": "must be like", "u:hunter2@tcp(db)/d": "must be like",
		"postgres://u@db/d": "must be like", "mysql://db/d": "no user", "mysql://u@db": "no database", "mysql://u@db:99999/d": "port",
		"mysql://u@db/d?password=hunter2": "nothing after it",
	} {
		config := DefaultConfig()
		config.URL = url
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", url, err)
		}
	}
	if login, database, err := (Config{URL: "mysql://a%40b@[::1]/my%20db"}).login(); err != nil || login.User != "a@b" || login.Address != "[::1]:3306" || database != "my db" {
		t.Errorf("got %+v, %q, %v", login, database, err)
	}
}

func TestAReaderGetsWhatChangedOrElseAll(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		// Once the tables are made, an account needs no right to make them.
		writer, reader := storeOf(t, db.Login), storeOf(t, db.NewAccount(t, "SELECT, INSERT, UPDATE, DELETE"))
		first := block(t, writer, "a")
		last := block(t, reader, "b")
		if news := read(t, reader, first); news.Whole || len(news.Records) != 1 || news.Records["b"] == nil || news.Cursor != last {
			t.Errorf("got %+v", news)
		}
		testdb.Exec(t, db.Root, fmt.Sprint("KILL ", reader.conn.ID()))
		if news := read(t, reader, last); len(news.Records) > 0 || time.Since(news.Now).Abs() > time.Minute {
			t.Errorf("got %+v", news)
		}
		db.Exec(t, fmt.Sprint("DELETE FROM planwright_items WHERE revision > ", first.Revision), fmt.Sprint("UPDATE planwright_head SET revision = ", first.Revision))
		if news := read(t, reader, last); !news.Whole || len(news.Records) != 1 || !news.Older["a"] {
			t.Errorf("from a backup: %+v", news)
		}
		db.Exec(t, "DROP TABLE planwright_head, planwright_items, planwright_members")
		if news := read(t, writer, first); !news.Whole || len(news.Records) > 0 {
			t.Errorf("made anew: %+v", news)
		}
	})
}

func TestAMarkOutlastsAsManyWritesAsThereAreMarks(t *testing.T) {
	now, taken := time.Now(), map[uint64]bool{}
	for write, last := 0, uint64(0); write < marks; write++ {
		now = now.Add(time.Duration(write%7-2) * 333 * time.Microsecond)
		next := nextRevision(last, now, write%300)
		if next <= last+uint64(write%300) || taken[next%marks] {
			t.Fatalf("write %d goes from %d to %d", write, last, next)
		}
		last, taken[next%marks] = next, true
	}
}

func TestDamageStopsAsLittleAsIsSafe(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		store := storeOf(t, db.Login)
		block(t, store, "a", "b")
		db.Exec(t, "UPDATE planwright_items SET content = '{' WHERE name = 'shape/a'")
		if got := read(t, store, registry.Cursor{}).Records; got["a"].Quarantine == "" || got["b"].Control != registry.Blocked {
			t.Errorf("got %+v", got)
		}
		for _, c := range [][2]string{
			{`INSERT INTO planwright_items VALUES ('orders', 1, '{"mode": "fast"}')`, "switches cannot be read"},
			{"DROP TABLE planwright_items", "doesn't exist"},
			{"UPDATE planwright_head SET format = 2", "it has format 2"},
		} {
			db.Exec(t, c[0])
			if _, err := store.Read(registry.Cursor{}); err == nil || !strings.Contains(err.Error(), c[1]) || strings.Contains(err.Error(), db.Password) {
				t.Errorf("%s: got %v", c[0], err)
			}
		}
	})
}

func TestAWriterThatFreezesLosesItsLock(t *testing.T) {
	db := testdb.Shared(t, testdb.MySQL).NewDB(t)
	frozen, other := storeOf(t, db.Login), storeOf(t, db.Login)
	_, err := frozen.Update(registry.Cursor{}, func(registry.Contents) registry.Contents {
		read(t, other, registry.Cursor{})
		for start := time.Now(); ; {
			_, err := other.Update(registry.Cursor{}, func(registry.Contents) registry.Contents { return registry.Contents{} })
			if err == nil {
				return registry.Contents{Records: map[string]*registry.Record{"late": {}}}
			} else if time.Since(start) > time.Minute {
				t.Fatal(err)
			}
		}
	})
	if got := read(t, other, registry.Cursor{}).Records; err == nil || len(got) > 0 {
		t.Errorf("got %v and %v", err, got)
	}
}

func TestMembersComeAndGo(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		store := storeOf(t, db.Login)
		block(t, store, "kept")
		db.Exec(t, "INSERT INTO planwright_members VALUES ('dead', 1, '{}')", "INSERT INTO planwright_items VALUES ('shape/gone', 1, NULL)")
		store.swept = time.Time{}
		for _, step := range []struct {
			id   string
			term time.Duration
			want int
		}{{"a", time.Hour, 1}, {"b", time.Hour, 2}, {"a", time.Hour, 2}, {"a", 0, 1}} {
			if got, err := store.Attend(registry.Member{ID: step.id}, step.term); err != nil || got != step.want {
				t.Errorf("%+v: got %d, %v", step, got, err)
			}
		}
		members, err := store.Members()
		rows := testdb.Rows(t, db.SQL, "SELECT id FROM planwright_members UNION ALL SELECT name FROM planwright_items WHERE name LIKE 'shape/%'")
		if err != nil || len(members) != 1 || members[0].ID != "b" || fmt.Sprint(rows) != "[[b] [shape/kept]]" {
			t.Errorf("got %+v, %v and %v", members, err, rows)
		}
	})
}

func TestTLSIsUsedAsTheSettingsSay(t *testing.T) {
	db := testdb.Shared(t, testdb.MySQL).NewDB(t)
	if !db.AtLeast(t, 8, 0) {
		t.Skip("this server makes no certificate of its own")
	}
	for mode, want := range map[string]bool{"auto": true, "required": true, "off": false} {
		store := storeOf(t, db.Login)
		store.config.TLS.Mode = mode
		read(t, store, registry.Cursor{})
		var cipher string
		if err := store.conn.Each("SHOW STATUS LIKE 'Ssl_cipher'", func(row [][]byte) { cipher = string(row[1]) }); err != nil || (cipher != "") != want {
			t.Errorf("%s: got %q, %v", mode, cipher, err)
		}
	}
}

func TestProxiesThatFindNoHeadMakeItAndWriteAtOnce(t *testing.T) {
	const proxies, rounds = 6, 10
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		first := storeOf(t, db.Login)
		read(t, first, registry.Cursor{})
		for range rounds {
			if err := first.use(func() error { return first.exec("DELETE FROM planwright_head") }); err != nil {
				t.Fatal(err)
			}
			var group sync.WaitGroup
			for proxy := range proxies {
				group.Go(func() {
					store := storeOf(t, db.Login)
					defer store.Close()
					change := registry.Contents{Records: map[string]*registry.Record{strconv.Itoa(proxy): {Control: registry.Blocked}}}
					if _, err := store.Update(registry.Cursor{}, func(registry.Contents) registry.Contents { return change }); err != nil {
						t.Error(err)
					}
				})
			}
			group.Wait()
		}
	})
}
