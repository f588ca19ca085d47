package registry

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// Roster lists the proxies that share a Store. Its methods are not called
// concurrently with each other, or with the store's.
type Roster interface {
	// Attend lists a member for so long, or removes it for 0. It returns how many there are.
	Attend(member Member, term time.Duration) (members int, err error)
	Members() ([]Member, error)
}

// Member is a running proxy, as it last described itself.
type Member struct {
	// ID is new at each start.
	ID string `json:"id"`
	Profile
	Started time.Time `json:"started"`
	Seen    time.Time `json:"seen"`
	Mode    Mode      `json:"mode"`
	// Settings are the mode and the rules that its settings give.
	Settings Switches `json:"settings"`
	Totals   Totals   `json:"totals"`
}

// Profile is what the rest of a proxy says of it.
type Profile struct {
	Name          string `json:"name"`
	Version       string `json:"version"`
	Backend       string `json:"backend"`
	ServerVersion string `json:"server_version"`
	Problem       string `json:"problem"`
	Connections   uint64 `json:"connections"`
	Statements    uint64 `json:"statements"`
	Rewritten     uint64 `json:"rewritten"`
}

// membership belongs to the registry's own goroutine, but for its atomic fields.
type membership struct {
	profile       atomic.Pointer[func() Profile]
	size          atomic.Int64
	joined, dueAt time.Time
}

func (r *Registry) shared() bool { return r.options.Roster != nil }

// FleetSize returns how many proxies shared the store when it last answered, and at least 1.
func (r *Registry) FleetSize() int { return int(max(r.membership.size.Load(), 1)) }

// Join lists the proxy among the members of its fleet, if it has one, until Close.
func (r *Registry) Join(profile func() Profile) {
	r.membership.profile.Store(&profile)
	r.flushSoon()
}

// AttendInterval is how often each of so many members reports. All together do so at most 20 times a second.
func AttendInterval(members int) time.Duration {
	return max(5*time.Second, time.Duration(members)*time.Second/20)
}

func (r *Registry) attend() {
	m := &r.membership
	if !r.shared() || m.profile.Load() == nil || r.Problem() != "" || time.Now().Before(m.dueAt) {
		return
	}
	m.joined = cmp.Or(m.joined, time.Now())
	interval, self := AttendInterval(r.FleetSize()), r.self()
	r.storeMu.Lock()
	defer r.storeMu.Unlock()
	size, err := r.options.Roster.Attend(self, 3*interval)
	if m.dueAt = time.Now().Add(interval); err != nil {
		r.options.Logger.Warn("this proxy could not be listed among the fleet's members", "error", err)
		return
	}
	m.size.Store(int64(size))
}

func (r *Registry) self() Member {
	return Member{
		ID: r.claims.holder, Profile: (*r.membership.profile.Load())(), Started: r.membership.joined, Seen: r.claims.now(),
		Mode: r.Mode(), Settings: r.switches.settings(), Totals: r.Totals(),
	}
}

func (r *Registry) leave() error {
	if r.membership.joined.IsZero() {
		return nil
	}
	r.storeMu.Lock()
	defer r.storeMu.Unlock()
	_, err := r.options.Roster.Attend(Member{ID: r.claims.holder}, 0)
	return err
}

// Fleet is the answer of /api/fleet.
type Fleet struct {
	// Shared is false for a proxy that has no shared store, and so no members.
	Shared bool `json:"shared"`
	// Self is the ID of the member that answers.
	Self    string      `json:"self,omitempty"`
	Members []Member    `json:"members"`
	Totals  FleetTotals `json:"totals"`
}

// FleetTotals sums the members' accounts. The verdicts are the store's, and ComparingSeconds is what counts against the budget now.
type FleetTotals struct {
	Connections           uint64  `json:"connections"`
	Statements            uint64  `json:"statements"`
	Rewritten             uint64  `json:"rewritten"`
	Seconds               float64 `json:"seconds"`
	MeasuredSavedSeconds  float64 `json:"measured_saved_seconds"`
	EstimatedSavedSeconds float64 `json:"estimated_saved_seconds"`
	PotentialSeconds      float64 `json:"potential_seconds"`
	ComparingSeconds      float64 `json:"comparing_seconds"`
	Verdicts
}

// Fleet asks the store for the members, unless it is known to be down.
func (r *Registry) Fleet() (Fleet, error) {
	fleet := Fleet{Shared: r.shared(), Members: []Member{}}
	if !fleet.Shared {
		return fleet, nil
	}
	if problem := r.Problem(); problem != "" {
		return fleet, fmt.Errorf("%w: %s", ErrStore, strings.TrimPrefix(problem, cutOffProblem))
	}
	r.storeMu.Lock()
	members, err := r.options.Roster.Members()
	r.storeMu.Unlock()
	if err != nil {
		return fleet, fmt.Errorf("%w: %w", ErrStore, err)
	}
	if r.membership.profile.Load() != nil {
		fleet.Self = r.claims.holder
	}
	fleet.Members = append(fleet.Members, members...)
	slices.SortFunc(fleet.Members, func(a, b Member) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.Started.Compare(b.Started)) })
	own, t := r.Totals(), &fleet.Totals
	t.Verdicts = Verdicts{own.Match, own.Mismatch, own.Inconclusive}
	for _, m := range members {
		t.Connections += m.Connections
		t.Statements += m.Statements
		t.Rewritten += m.Rewritten
		t.Seconds += m.Totals.Seconds
		t.MeasuredSavedSeconds += m.Totals.MeasuredSavedSeconds
		t.EstimatedSavedSeconds += m.Totals.EstimatedSavedSeconds
		t.PotentialSeconds += m.Totals.PotentialSeconds
	}
	spending, _ := r.Spent()
	for _, s := range spending {
		t.ComparingSeconds += s.Amount.Seconds()
	}
	return fleet, nil
}
