package registry

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"
)

const (
	accountsFormat = 1
	// accountsInterval is the most counting that a crash loses.
	accountsInterval = 30 * time.Second
	// keptAccounts is how many shapes keep a line of their own, besides those that were rewritten or compared.
	keptAccounts = 1000
)

// accountsFile holds one proxy's counts and times. They are kept apart from the
// Store, since they change with every call and no decision rests on them.
type accountsFile struct {
	Format int `json:"format"`
	// Rest sums the shapes that have no line.
	Rest   Totals    `json:"rest"`
	Shapes []account `json:"shapes"`
}

type account struct {
	Digest    string    `json:"digest"`
	Database  string    `json:"database"`
	Text      string    `json:"text"`
	FirstSeen time.Time `json:"first_seen"`
	Outcome   Outcome   `json:"outcome"`
	Reason    string    `json:"reason,omitempty"`
	Original  sum       `json:"original"`
	Rewritten sum       `json:"rewritten,omitzero"`
	Failed    sum       `json:"failed,omitzero"`
	Held      uint64    `json:"held,omitempty"`
	Fallbacks uint64    `json:"fallbacks,omitempty"`
	Credited  credited  `json:"credited,omitzero"`
}

type sum struct {
	Calls uint64        `json:"calls"`
	Time  time.Duration `json:"time"`
}

func (t *tally) sum() sum { return sum{t.calls.Load(), time.Duration(t.time.Load())} }

func (t *tally) addSum(s sum) {
	t.calls.Add(s.Calls)
	t.time.Add(int64(s.Time))
}

// loadAccounts comes once the store is ours, and so after the last proxy has written them.
func (r *Registry) loadAccounts() {
	r.accountsSaved = time.Now()
	if r.options.Accounts == "" {
		return
	}
	var file accountsFile
	content, err := os.ReadFile(r.options.Accounts)
	if err == nil {
		err = json.Unmarshal(content, &file)
	}
	if err == nil && file.Format != accountsFormat {
		err = fmt.Errorf("it is of format %d, and this version reads %d", file.Format, accountsFormat)
	}
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			r.options.Logger.Warn("the totals start from zero, since their file cannot be read", "file", r.options.Accounts, "error", err)
		}
		return
	}
	r.mu.Lock()
	r.retired.addSums(file.Rest)
	r.mu.Unlock()
	for _, a := range file.Shapes {
		r.Open(Identity{a.Digest, a.Database, a.Text}).restore(a)
	}
}

func (s *Shape) restore(a account) {
	s = s.lock()
	defer s.mu.Unlock()
	s.original.addSum(a.Original)
	s.rewritten.addSum(a.Rewritten)
	s.failed.addSum(a.Failed)
	s.held.Add(a.Held)
	s.fallbacks.Add(a.Fallbacks)
	s.credited, s.opened, s.last.Outcome, s.last.Reason = a.Credited, a.FirstSeen, min(a.Outcome, Outcomes-1), a.Reason
}

// saveAccounts writes them if they are due. A failure costs only figures, so it is just logged.
func (r *Registry) saveAccounts(due time.Duration) {
	r.storeMu.Lock()
	defer r.storeMu.Unlock()
	if r.options.Accounts == "" || !r.Loaded() || time.Since(r.accountsSaved) < due {
		return
	}
	if r.accountsSaved = time.Now(); !r.hasNewCalls() && due > 0 {
		return
	}
	content, err := json.Marshal(r.accounts())
	temporary := r.options.Accounts + ".new"
	if err = cmp.Or(err, os.WriteFile(temporary, content, 0o600)); err == nil {
		err = os.Rename(temporary, r.options.Accounts)
	}
	if err != nil {
		r.options.Logger.Warn("the totals cannot be saved", "error", err)
	}
}

// hasNewCalls reports whether a call has been counted since it was last asked.
func (r *Registry) hasNewCalls() bool {
	shapes, rest := r.all()
	before := r.accountedCalls
	r.accountedCalls = rest.Dropped
	for _, s := range shapes {
		r.accountedCalls += s.Calls() + s.failed.calls.Load()
	}
	return r.accountedCalls != before
}

func (r *Registry) accounts() accountsFile {
	type line struct {
		account
		summary Summary
		stored  bool
	}
	shapes, rest := r.all()
	lines := make([]line, len(shapes))
	for i, s := range shapes {
		s.mu.Lock()
		lines[i] = line{summary: s.summary(), stored: s.stored, account: account{
			Digest: s.digest, Database: s.database, Text: s.Text(), FirstSeen: s.opened, Outcome: s.last.Outcome, Reason: s.last.Reason,
			Original: s.original.sum(), Rewritten: s.rewritten.sum(), Failed: s.failed.sum(),
			Held: s.held.Load(), Fallbacks: s.fallbacks.Load(), Credited: s.credited,
		}}
		s.mu.Unlock()
	}
	slices.SortFunc(lines, func(a, b line) int { return cmp.Compare(b.summary.Seconds, a.summary.Seconds) })
	file := accountsFile{Format: accountsFormat, Rest: rest}
	for i, l := range lines {
		if l.stored || l.Rewritten.Calls > 0 || i < keptAccounts && l.Text != MalformedText {
			file.Shapes = append(file.Shapes, l.account)
		} else {
			file.Rest.add(l.summary)
			file.Rest.Dropped++
		}
	}
	return file
}
