package registry

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/internal/sqltext"
)

// AllDatabases is the Database of the record that holds a family's block and quarantines.
const AllDatabases = "*"

// siblingsPerShape bounds all shapes together, as a multiple of MaxShapes.
const siblingsPerShape = 5

// family is the shapes that differ only in their database, as with a schema for
// each tenant. What must be stored of it is an ordinary record under its digest, the head.
type family struct {
	digest string
	// first is the database of the first member, and siblings counts the members in others.
	first    string
	siblings atomic.Int64
	// members is guarded by families.mu.
	members int

	// findings is replaced whole, under mu. That is taken after a shape's lock.
	mu       sync.Mutex
	findings atomic.Pointer[[]finding]
	planning familyPlanning
}

// families is the registry's index of them.
type families struct {
	// mu is taken after a shape's lock.
	mu       sync.Mutex
	byDigest map[string]*family
	siblings atomic.Int64
}

// familyDigest takes a text without literals. No database has a NUL in its name.
func familyDigest(text string) string { return sqltext.Digest("\x00", []byte(text), sqltext.Dialect{}) }

// kin returns the shape's family, or nil for a head and for a shape whose text is not known yet.
func (s *Shape) kin() *family {
	if s.family == nil && s.text != "" && s.database != AllDatabases && !s.evicted {
		s.family = s.registry.families.join(familyDigest(s.text), s.database)
	}
	return s.family
}

func (all *families) join(digest, database string) *family {
	all.mu.Lock()
	defer all.mu.Unlock()
	f := all.byDigest[digest]
	if f == nil {
		f = &family{digest: digest, first: database}
		if all.byDigest == nil {
			all.byDigest = map[string]*family{}
		}
		all.byDigest[digest] = f
	}
	all.count(f, database, 1)
	return f
}

func (all *families) leave(s *Shape) {
	if s.family != nil {
		all.mu.Lock()
		defer all.mu.Unlock()
		all.count(s.family, s.database, -1)
	}
}

func (all *families) count(f *family, database string, change int) {
	if database != f.first {
		f.siblings.Add(int64(change))
		all.siblings.Add(int64(change))
	}
	if f.members += change; f.members == 0 {
		delete(all.byDigest, f.digest)
	}
}

// lacksRoomFor counts a family as one shape, so that tenants do not push out each other's evidence.
func (r *Registry) lacksRoomFor(newcomer *Shape) bool {
	newcomer.kin()
	return len(r.shapes)-int(r.families.siblings.Load()) >= r.options.MaxShapes || len(r.shapes)/siblingsPerShape >= r.options.MaxShapes
}

// familyName is the digest of the shape's family, or its own if it has none.
func (s *Shape) familyName() string {
	if f := s.kin(); f != nil {
		return f.digest
	}
	return s.digest
}

// headSays asks the head's record, if there is one. A head's lock is taken after a member's.
func (s *Shape) headSays(ask func(*Record) bool) bool {
	f := s.kin()
	if f == nil {
		return false
	}
	head := s.registry.Find(f.digest)
	if head == nil || head == s {
		return false
	}
	head.mu.Lock()
	defer head.mu.Unlock()
	return ask(&head.record)
}

func (s *Shape) blockedEverywhere() bool {
	return s.headSays(func(r *Record) bool { return r.Control == Blocked })
}

func (s *Shape) blocked() bool { return s.record.Control == Blocked || s.blockedEverywhere() }

// barredEverywhere reports whether a rewrite like this one gave another answer in some database.
func (s *Shape) barredEverywhere(e *Entry) bool {
	return !e.isProposal() && s.headSays(func(r *Record) bool {
		if same := r.entry(e.ID); same != nil {
			return r.barred(same)
		}
		return r.barred(e)
	})
}

// anyMismatch is hasMismatch for the shape or its family.
func (s *Shape) anyMismatch() bool {
	return s.record.hasMismatch() || s.headSays((*Record).hasMismatch)
}

var errBlockedEverywhere = errors.New("the shape is blocked in all databases; reset it for all first")

// Head returns the digest under which a shape is controlled in all databases at once.
func (r *Registry) Head(digest string) (string, error) {
	s := r.Find(digest)
	if s == nil {
		return "", fmt.Errorf("shape %q: %w", digest, ErrNotFound)
	}
	s.mu.Lock()
	head, known := Identity{Digest: s.familyName(), Database: AllDatabases, Text: s.text}, s.text != ""
	s.mu.Unlock()
	if !known {
		return "", errors.New("the shape's text is not known yet, so it cannot be told in other databases")
	}
	return r.Open(head).digest, nil
}

// spreadMismatches quarantines wrong recipes in all of the family's databases.
// The fault is a rule's or the server's, and other rows only hide it.
func (s *Shape) spreadMismatches(trial Trial) {
	for _, c := range trial.Offer.Candidates {
		for _, run := range trial.Runs {
			if run.Verdict == shadow.Mismatch && run.Recipe == c.ID {
				s.spreadMismatch(c.Recipe, c.Description, run.Reason)
			}
		}
	}
}

func (s *Shape) spreadMismatch(wrong *recipe.Recipe, shown *recipe.Description, reason string) {
	s.mu.Lock()
	f := s.kin()
	s.mu.Unlock()
	if f == nil || f.siblings.Load() == 0 || wrong.IsProposal() {
		return
	}
	s.registry.Open(Identity{Digest: f.digest, Database: AllDatabases, Text: s.text}).Refute(wrong, shown, reason+", in "+s.database)
}
