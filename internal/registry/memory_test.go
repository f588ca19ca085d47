package registry

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"
)

// memoryStore fails on demand, as a disk that fills up and is then cleared
// does. With a fake clock, it lets tests choose who has seen what.
type memoryStore struct {
	mu      sync.Mutex
	name    string
	log     [][]byte
	members map[string]Member
	fault   error
}

func newMemoryStore() *memoryStore { return &memoryStore{name: "memory", members: map[string]Member{}} }

func (m *memoryStore) fail(fault error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fault = fault
}

func (m *memoryStore) put(change Contents) {
	encoded, _ := json.Marshal(change)
	m.log = append(m.log, encoded)
}

func (m *memoryStore) after(cursor Cursor) Contents {
	news := Contents{Records: map[string]*Record{}, Cursor: Cursor{m.name, uint64(len(m.log))}, Now: time.Now()}
	if news.Whole = cursor.Store != m.name; news.Whole {
		cursor.Revision = 0
	}
	for _, encoded := range m.log[cursor.Revision:] {
		var change Contents
		if _ = json.Unmarshal(encoded, &change); change.Orders != nil {
			news.Orders = change.Orders
		}
		if maps.Copy(news.Records, change.Records); change.Claims != nil {
			news.Claims = change.Claims
		}
	}
	maps.DeleteFunc(news.Records, func(_ string, record *Record) bool { return news.Whole && record == nil })
	return news
}

// link is one proxy's way to the store, which can be cut.
type link struct {
	*memoryStore
	cut error
}

func (l *link) setCut(cut error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = cut
}

func (l *link) Read(after Cursor) (Contents, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.after(after), l.cut
}

func (l *link) Update(after Cursor, edit func(Contents) Contents) (Cursor, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fault != nil {
		return after, l.fault
	}
	l.put(edit(l.after(after)))
	return Cursor{l.name, uint64(len(l.log))}, nil
}

func (l *link) Attend(member Member, term time.Duration) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.members[member.ID] = member; term == 0 {
		delete(l.members, member.ID)
	}
	return len(l.members), nil
}

func (l *link) Members() ([]Member, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Values(l.members)), nil
}

func (*link) Close() error { return nil }

func (m *memoryStore) use(o *Options) { o.Store = &link{memoryStore: m} }

func (m *memoryStore) share(o *Options) {
	l := &link{memoryStore: m}
	o.Store, o.Roster = l, l
}
