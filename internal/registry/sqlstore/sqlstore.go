// Package sqlstore keeps the registry in a MySQL or MariaDB database, which many proxies share.
//
// Table planwright_items holds JSON under a name, with the revision at which it
// was last written. The one row of planwright_head holds the format and the
// latest revision. A writer locks that row, so revisions are committed in
// order, and a reader that asks for those after its own misses none.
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

// The names of items. A shape's is followed by its digest.
const ordersItem, claimsItem, shapeItem = "orders", "claims", "shape/"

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

// readHead returns contents that have only a cursor and the time.
func (s *Store) readHead(locking string) (head registry.Contents, err error) {
	var found uint64
	err = s.conn.Each("SELECT format, store, revision, "+micros+" FROM planwright_head WHERE id = 1"+locking, func(row [][]byte) {
		found, head.Cursor = number(row[0]), registry.Cursor{Store: string(row[1]), Revision: number(row[2])}
		head.Now = time.UnixMicro(int64(number(row[3])))
	})
	switch {
	case err != nil:
		return head, err
	case head.Now.IsZero():
		return head, errNoHead
	case found != format:
		return head, fmt.Errorf("it has format %d, and this release reads only format %d", found, format)
	}
	return head, nil
}

// Read implements registry.Store. It costs one lookup of a row if nothing has changed.
func (s *Store) Read(after registry.Cursor) (news registry.Contents, err error) {
	err = s.useAgain(func() (err error) {
		news, err = s.read(after, "")
		return err
	})
	return news, err
}

func (s *Store) read(after registry.Cursor, locking string) (registry.Contents, error) {
	const page = 200
	news, err := s.readHead(locking)
	if err != nil || news.Cursor == after {
		return news, err
	}
	if news.Whole = after.Store != news.Cursor.Store || after.Revision > news.Cursor.Revision; news.Whole {
		after.Revision = 0
	}
	// An item that is written meanwhile moves past the head that was read, so the pages go on to the end.
	news.Records = map[string]*registry.Record{}
	for rows := page; rows == page; {
		var damage error
		rows = 0
		query := fmt.Sprintf("SELECT name, revision, content FROM planwright_items WHERE revision > %d ORDER BY revision LIMIT %d", after.Revision, page)
		err := s.conn.Each(query, func(row [][]byte) {
			rows, after.Revision = rows+1, number(row[1])
			damage = errors.Join(damage, decode(&news, string(row[0]), row[2]))
		})
		if err = errors.Join(err, damage); err != nil {
			return news, err
		}
	}
	news.Cursor.Revision = max(news.Cursor.Revision, after.Revision)
	return news, nil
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
		news, err := s.read(after, " FOR UPDATE")
		if err != nil {
			return err
		}
		items, err := encode(edit(news))
		if cursor = news.Cursor; err != nil {
			return err
		}
		if len(items) > 0 {
			// Following the clock, revisions still rise after a failover to a replica that lagged.
			if cursor.Revision, err = s.write(items, max(cursor.Revision, uint64(news.Now.UnixMicro()))); err != nil {
				return err
			}
		}
		return s.exec("COMMIT")
	})
	return cursor, err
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

// write numbers the items from after on, and returns the last number. Texts go as hexadecimal, which needs no escapes.
func (s *Store) write(items []item, after uint64) (last uint64, err error) {
	// MySQL 5.7 takes packets of 4 MB by default.
	const longest = 512 << 10
	var values []byte
	for i, it := range items {
		if last = after + uint64(i) + 1; it.content == nil {
			values = fmt.Appendf(values, ",(X'%x', %d, NULL)", it.name, last)
		} else {
			values = fmt.Appendf(values, ",(X'%x', %d, X'%x')", it.name, last, it.content)
		}
		if len(values) > longest || i == len(items)-1 {
			if err := s.exec("INSERT INTO planwright_items (name, revision, content) VALUES " + string(values[1:]) +
				" ON DUPLICATE KEY UPDATE revision = VALUES(revision), content = VALUES(content)"); err != nil {
				return 0, err
			}
			values = values[:0]
		}
	}
	return last, s.exec(fmt.Sprintf("UPDATE planwright_head SET revision = %d WHERE id = 1", last))
}
