package dispatch

import (
	"slices"
	"sync"
	"time"

	"github.com/planwright/planwright/internal/registry"
)

// budgetWindow is the stretch of time over which the budget's share holds.
const budgetWindow = 10 * time.Minute

// budget holds work to a share of any ten minutes. All of it is there from the
// start, so that a new proxy proves its best finds at once.
type budget struct {
	share float64
	// trials, if set, returns what comparisons have spent, in a fleet those of all
	// proxies, and into how many parts the budget is cut.
	trials func() (spent []registry.Spending, parts int)

	// within, if set, is the budget of which this one is a part.
	within *budget

	mu       sync.Mutex
	spending []registry.Spending // by when they expire
}

func (b *budget) lifted() bool { return b.share >= 1 }

// whole is what may be spent in one window.
func (b *budget) whole() time.Duration { return time.Duration(b.share * float64(budgetWindow)) }

// lasts is how long work counts. More than a whole window's worth takes longer to expire.
func (b *budget) lasts(amount time.Duration) time.Duration {
	return max(budgetWindow, time.Duration(float64(amount)/b.share))
}

// spend books work that has just ended, on this proxy alone.
func (b *budget) spend(amount time.Duration) {
	if b.lifted() {
		return
	}
	// Whole seconds keep the list short.
	expires := time.Now().Add(b.lasts(amount)).Truncate(time.Second).Add(time.Second)
	b.mu.Lock()
	defer b.mu.Unlock()
	at, found := slices.BinarySearchFunc(b.spending, expires, func(s registry.Spending, t time.Time) int { return s.Expires.Compare(t) })
	if !found {
		b.spending = slices.Insert(b.spending, at, registry.Spending{Expires: expires})
	}
	b.spending[at].Amount += amount
}

// credit is what the budget has left at one moment.
type credit struct {
	whole, left time.Duration
	lifted      bool
	spending    []registry.Spending
	within      *credit
}

func (b *budget) credit() credit {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	b.spending = slices.DeleteFunc(b.spending, func(s registry.Spending) bool { return !s.Expires.After(now) })
	c := credit{whole: b.whole(), lifted: b.lifted(), spending: slices.Clone(b.spending)}
	if b.trials != nil && !c.lifted {
		spent, parts := b.trials()
		// Planning is a part of this proxy's whole budget, however that is cut.
		for i := range c.spending {
			c.spending[i].Amount /= time.Duration(parts)
		}
		c.whole, c.spending = c.whole/time.Duration(parts), append(c.spending, spent...)
		slices.SortFunc(c.spending, func(a, b registry.Spending) int { return a.Expires.Compare(b.Expires) })
	}
	if b.within != nil {
		c.within = new(b.within.credit())
	}
	c.left = c.whole
	for _, s := range c.spending {
		c.left -= s.Amount
	}
	return c
}

// needs returns the credit that work of some cost has to find, given its yield:
// the time that it should save for each second spent. The lower that is, the
// more credit it has to leave for better finds that may yet come. Any work
// leaves a quarter, so that there is room for shorter work, but the longest
// runs when little is spent.
func (c credit) needs(cost time.Duration, yield float64) time.Duration {
	const mostReserved = 0.85
	reserve := time.Duration(float64(c.whole) * mostReserved / (1 + yield*yield))
	return min(cost+max(cost/3, reserve), c.whole*17/20)
}

// due returns when there will be so much credit, or the zero time if there is now.
func (c credit) due(needed time.Duration) (due time.Time) {
	for _, s := range c.spending {
		if c.lifted || c.left >= needed {
			break
		}
		c.left, due = c.left+s.Amount, s.Expires
	}
	return due
}
