// Package sqlstore keeps the registry in a MySQL or MariaDB database, which many proxies share.
//
// Table planwright_items holds JSON under a name, with the revision at which it
// was last written. The one row of planwright_head holds the format and the
// latest revision. A writer locks that row, so revisions are committed in
// order, and a reader that asks for those after its own misses none.
//
// Each write ends with a mark, an item that stays as it is for the next 1,023
// writes. A reader that no longer finds the mark of its revision may be on
// another history, as after a failover to a replica that lagged, and reads all.
package sqlstore

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/registry"
)

// The names of items. A shape's is followed by its digest, and a mark's by its revision modulo marks.
const ordersItem, claimsItem, shapeItem, markItem = "orders", "claims", "shape/", "mark/"

const marks = 1024

// Store is a registry.Store and its registry.Roster.
type Store struct {
	config Config
	conn   *account.Conn
	// swept is when the rows that have expired were last deleted.
	swept time.Time
}

// New returns the store of valid settings. Nothing is opened or created before its first use.
func New(config Config) *Store { return &Store{config: config, swept: time.Now()} }

var errNoHead = errors.New("table planwright_head is empty")

// head is the row of planwright_head, and the server's time.
type head struct {
	registry.Cursor
	now time.Time
	// holds is the value of the condition that it was read with.
	holds bool
}

func (s *Store) readHead(condition, locking string) (h head, err error) {
	var found uint64
	err = s.conn.Each("SELECT format, store, revision, "+micros+", "+condition+" FROM planwright_head WHERE id = 1"+locking, func(row [][]byte) {
		found, h.Cursor = number(row[0]), registry.Cursor{Store: string(row[1]), Revision: number(row[2])}
		h.now, h.holds = time.UnixMicro(int64(number(row[3]))), number(row[4]) == 1
	})
	switch {
	case err != nil:
		return h, err
	case h.now.IsZero():
		return h, errNoHead
	case found != format:
		return h, fmt.Errorf("it has format %d, and this release reads only format %d", found, format)
	}
	return h, nil
}

// Read implements registry.Store. It costs one statement if nothing has changed.
func (s *Store) Read(after registry.Cursor) (news registry.Contents, err error) {
	err = s.useAgain(func() error {
		// A restore may bring back the items after the head.
		h, err := s.readHead(fmt.Sprintf("revision = 0 OR EXISTS (SELECT 1 FROM planwright_items i WHERE i.revision = %d)", after.Revision), "")
		if news = (registry.Contents{Cursor: after, Now: h.now}); err == nil && (h.Cursor != after || !h.holds) {
			news, err = s.read(h, after)
		}
		return err
	})
	return news, err
}

func (s *Store) read(h head, after registry.Cursor) (registry.Contents, error) {
	news := registry.Contents{Cursor: after, Now: h.now, Records: map[string]*registry.Record{}}
	if after.Store == h.Store {
		if err := s.readItems(&news, 0); !errors.Is(err, errNoMark) {
			return news, err
		}
	} else {
		after.Revision = 0
	}
	news = registry.Contents{Cursor: registry.Cursor{Store: h.Store}, Now: h.now, Records: map[string]*registry.Record{}, Whole: true, Older: map[string]bool{}}
	return news, s.readItems(&news, after.Revision)
}

var errNoMark = errors.New("the write that was read last is not there")

// readItems adds the items after the cursor of news, and moves that on. Shapes up to the revision older are listed as Older.
func (s *Store) readItems(news *registry.Contents, older uint64) error {
	const page = 200
	// An item that is written meanwhile moves past the head that was read, so the pages go on to the end.
	mark := news.Cursor.Revision
	for from, rows := mark, page; rows == page; from, mark = news.Cursor.Revision+1, 0 {
		var damage error
		rows = 0
		query := fmt.Sprintf("SELECT name, revision, content FROM planwright_items WHERE revision >= %d ORDER BY revision LIMIT %d", from, page)
		err := s.conn.Each(query, func(row [][]byte) {
			name, revision := string(row[0]), number(row[1])
			if rows++; mark != 0 && revision == mark {
				mark = 0
				return
			}
			if digest, isShape := strings.CutPrefix(name, shapeItem); isShape && news.Whole {
				news.Older[digest] = revision <= older
			}
			news.Cursor.Revision, damage = revision, errors.Join(damage, decode(news, name, row[2]))
		})
		if err = errors.Join(err, damage); err != nil {
			return err
		}
		if mark != 0 {
			return errNoMark
		}
	}
	return nil
}

// decode keeps one damaged record from stopping a fleet: only its shape goes without rewrites.
func decode(into *registry.Contents, name string, content []byte) error {
	switch digest, isShape := strings.CutPrefix(name, shapeItem); {
	case name == ordersItem:
		if into.Orders = new(registry.Orders); json.Unmarshal(content, into.Orders) != nil || !into.Orders.Valid() {
			return errors.New("the mode and the rules' switches cannot be read; delete the row 'orders' of planwright_items")
		}
	case name == claimsItem:
		if into.Claims = new(registry.Claims); json.Unmarshal(content, into.Claims) != nil {
			*into.Claims = registry.Claims{}
		}
	case !isShape:
	case content == nil:
		into.Records[digest] = nil
	default:
		record := new(registry.Record)
		if json.Unmarshal(content, record) != nil || !record.Valid() {
			record = &registry.Record{Quarantine: "its record in the store is damaged"}
		}
		into.Records[digest] = record
	}
	return nil
}

// Update implements registry.Store.
func (s *Store) Update(after registry.Cursor, edit func(registry.Contents) registry.Contents) (cursor registry.Cursor, err error) {
	err = s.use(func() error {
		// The snapshot is taken at the first plain read, and so after the lock.
		if err := s.exec("START TRANSACTION"); err != nil {
			return err
		}
		h, err := s.readHead("TRUE", " FOR UPDATE")
		if err != nil {
			return err
		}
		news, err := s.read(h, after)
		if err != nil {
			return err
		}
		items, err := encode(edit(news))
		if cursor = news.Cursor; err != nil {
			return err
		}
		if len(items) > 0 {
			cursor.Revision = nextRevision(max(cursor.Revision, h.Revision), h.now, len(items))
			if err := s.write(append(items, item{fmt.Sprint(markItem, cursor.Revision%marks), []byte("{}")}), cursor.Revision); err != nil {
				return err
			}
		}
		return s.exec("COMMIT")
	})
	return cursor, err
}

// nextRevision is that of the next mark, with room for so many items before it.
// It follows the clock, so that no two histories have the same.
func nextRevision(last uint64, now time.Time, items int) uint64 {
	least := max(last, uint64(now.UnixMicro())) + uint64(items) + 1
	return least + (marks-(least-last-1)%marks)%marks
}

// item has no content if it was deleted.
type item struct {
	name    string
	content []byte
}

func encode(change registry.Contents) (items []item, failure error) {
	add := func(name string) func([]byte, error) {
		return func(content []byte, err error) {
			items, failure = append(items, item{name, content}), errors.Join(failure, err)
		}
	}
	for digest, record := range change.Records {
		if record == nil {
			add(shapeItem+digest)(nil, nil)
		} else {
			add(shapeItem + digest)(json.Marshal(record))
		}
	}
	if change.Orders != nil {
		add(ordersItem)(json.Marshal(change.Orders))
	}
	if change.Claims != nil {
		add(claimsItem)(json.Marshal(change.Claims))
	}
	return items, failure
}

// write numbers the items up to last. Texts go as hexadecimal, which needs no escapes.
func (s *Store) write(items []item, last uint64) error {
	// MySQL 5.7 takes packets of 4 MB by default.
	const longest = 512 << 10
	var values []byte
	for i, it := range items {
		if revision := last - uint64(len(items)-1-i); it.content == nil {
			values = fmt.Appendf(values, ",(X'%x', %d, NULL)", it.name, revision)
		} else {
			values = fmt.Appendf(values, ",(X'%x', %d, X'%x')", it.name, revision, it.content)
		}
		if len(values) > longest || i == len(items)-1 {
			if err := s.exec("INSERT INTO planwright_items (name, revision, content) VALUES " + string(values[1:]) +
				" ON DUPLICATE KEY UPDATE revision = VALUES(revision), content = VALUES(content)"); err != nil {
				return err
			}
			values = values[:0]
		}
	}
	return s.exec(fmt.Sprintf("UPDATE planwright_head SET revision = %d WHERE id = 1", last))
}
