package registry

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// Claims is who works on what in a fleet, and what that has cost. Its times are the store's.
type Claims struct {
	// Leases are by the Name of their Work.
	Leases map[string]Lease `json:"leases,omitempty"`
	// Spent is the budget that is used up, by the Unix time at which it is free again.
	Spent map[int64]time.Duration `json:"spent,omitempty"`
}

// Lease is one proxy's right to some work. It is renewed while the proxy lives.
type Lease struct {
	Holder   string    `json:"holder"`
	Expires  time.Time `json:"expires"`
	Budgeted bool      `json:"budgeted,omitempty"`
}

// Work is something that only one proxy of a fleet does at a time.
type Work struct {
	Name string
	// Term is how long the lease outlasts a proxy that has died.
	Term time.Duration
	// Among, if above 0, says that the work is paid from the budget, and how many
	// proxies may do such work at once. Each sees only what was spent before it
	// began, so without a bound all would spend the same credit.
	Among int
}

// Spending is budget that is used up until it expires.
type Spending struct {
	Amount  time.Duration
	Expires time.Time
}

// claimBook is this proxy's view of the Claims, and its own changes to them.
type claimBook struct {
	// holder is empty unless the store is shared.
	holder string

	mu     sync.Mutex
	stored Claims
	// ahead is how far the store's clock is ahead of this one.
	ahead    time.Duration
	held     map[string]Work
	unstored map[int64]time.Duration
}

// pendingClaims is the book's own part at one moment.
type pendingClaims struct {
	held  map[string]Work
	spent map[int64]time.Duration
	// due says that the store needs to be told.
	due bool
}

func (b *claimBook) absorb(claims *Claims, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if claims != nil {
		b.stored = *claims
	}
	if !now.IsZero() {
		b.ahead = time.Until(now)
	}
}

func (b *claimBook) now() time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Now().Add(b.ahead)
}

func (b *claimBook) pending() (p pendingClaims) {
	if b.holder == "" {
		return p
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	p = pendingClaims{held: maps.Clone(b.held), spent: maps.Clone(b.unstored), due: len(b.unstored) > 0}
	for name, lease := range b.stored.Leases {
		work, held := b.held[name]
		p.due = p.due || lease.Holder == b.holder && (!held || time.Until(lease.Expires)-b.ahead < work.Term*2/3)
	}
	return p
}

// toStore returns the claims with this proxy's changes, or nil if it has none.
func (b *claimBook) toStore(p pendingClaims) *Claims {
	b.mu.Lock()
	defer b.mu.Unlock()
	now, next := time.Now().Add(b.ahead), Claims{Leases: map[string]Lease{}, Spent: map[int64]time.Duration{}}
	for name, lease := range b.stored.Leases {
		if _, held := p.held[name]; lease.Expires.After(now) && (lease.Holder != b.holder || held) {
			next.Leases[name] = lease
		}
	}
	for name, work := range b.held {
		if lease, taken := next.Leases[name]; !taken || lease.Holder == b.holder {
			next.Leases[name] = Lease{Holder: b.holder, Expires: now.Add(work.Term).UTC(), Budgeted: work.Among > 0}
			_, wasHeld := p.held[name]
			p.due = p.due || !taken || !wasHeld
		}
	}
	for _, spent := range []map[int64]time.Duration{b.stored.Spent, p.spent} {
		for expires, amount := range spent {
			if expires > now.Unix() {
				next.Spent[expires] += amount
			}
		}
	}
	if !p.due {
		return nil
	}
	return &next
}

func (b *claimBook) noteStored(claims *Claims, p pendingClaims) {
	if claims == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stored = *claims
	for expires, amount := range p.spent {
		if b.unstored[expires] -= amount; b.unstored[expires] <= 0 {
			delete(b.unstored, expires)
		}
	}
}

func (b *claimBook) isFree(work Work) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, held := b.held[work.Name]; held {
		return false
	}
	now := time.Now().Add(b.ahead)
	var busy []string
	for name, lease := range b.stored.Leases {
		switch {
		case lease.Holder == b.holder || !lease.Expires.After(now):
		case name == work.Name:
			return false
		case lease.Budgeted && !slices.Contains(busy, lease.Holder):
			busy = append(busy, lease.Holder)
		}
	}
	return work.Among == 0 || len(busy) < work.Among
}

func (b *claimBook) hold(work Work) (taken bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, held := b.held[work.Name]
	b.held[work.Name] = work
	return !held
}

func (b *claimBook) release(work Work) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.held, work.Name)
}

func (b *claimBook) releaseAll() {
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(b.held)
}

// MayLease reports whether work was free when the store was last read. It does not wait.
func (r *Registry) MayLease(work Work) bool { return !r.shared() || r.claims.isFree(work) }

// Lease takes the right to some work, which Release must end. In a fleet, wanted
// is asked once all that the others have learned and spent is known. While the
// store is down, each proxy decides for itself.
func (r *Registry) Lease(work Work, wanted func() bool) (granted bool) {
	if !r.shared() {
		return true
	}
	may := func() bool { return r.claims.isFree(work) && wanted() }
	if r.Problem() != "" {
		return may() && r.claims.hold(work)
	}
	r.storeMu.Lock()
	defer r.storeMu.Unlock()
	// A read takes no lock, and most often shows that another proxy was first.
	err := r.pull()
	if err == nil && may() {
		err = r.push(func() { granted = may() && r.claims.hold(work) })
	}
	if err != nil {
		_ = r.noteProblem(err)
	}
	return granted
}

// Release ends a lease. It is stored together with the evidence and the spending that came before.
func (r *Registry) Release(work Work) {
	if r.shared() {
		r.claims.release(work)
		r.flushSoon()
	}
}

// Spend books work against the budget, which a fleet shares.
func (r *Registry) Spend(amount, lasts time.Duration) {
	// Rounding keeps the list short, which in a fleet every proxy reads at each change.
	step := int64(1)
	if r.shared() {
		step = 10
	}
	expires := (r.claims.now().Add(lasts).Unix()/step + 1) * step
	r.claims.mu.Lock()
	defer r.claims.mu.Unlock()
	r.claims.unstored[expires] += amount
}

// Spent returns what counts against the budget, by when it expires. Cut off
// from its fleet, a proxy has only one of so many parts of the budget, and
// bears as much of what the fleet had spent.
func (r *Registry) Spent() (spending []Spending, parts int) {
	if parts = 1; r.Problem() != "" {
		parts = r.FleetSize()
	}
	b := &r.claims
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now().Add(b.ahead).Unix()
	maps.DeleteFunc(b.unstored, func(expires int64, _ time.Duration) bool { return expires <= now })
	all := maps.Clone(b.unstored)
	for expires, amount := range b.stored.Spent {
		if expires > now {
			all[expires] += amount / time.Duration(parts)
		}
	}
	for _, expires := range slices.Sorted(maps.Keys(all)) {
		spending = append(spending, Spending{all[expires], time.Unix(expires, 0).Add(-b.ahead)})
	}
	return spending, parts
}
