package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Orders are the operator's changes to the switches, as they are stored.
//
// Every running proxy follows an order. One that starts later follows it if it
// is more cautious than the settings, since an emergency stop must outlast a
// restart. Otherwise it does so only in a fleet, and only if it has the
// settings that the order overrode: an old order must not undo new settings.
type Orders struct {
	// Switches holds the orders that were more cautious than the settings.
	Switches
	// Given holds the latest for each switch: modeSwitch, or a rule's name.
	Given map[string]Order `json:"given,omitempty"`
}

// Order is one of the Orders.
type Order struct {
	// Value is a mode, ruleOn or ruleOff.
	Value string `json:"value"`
	// Serial rises with each order for the switch. It is 0 until the order is stored.
	Serial   int64 `json:"serial"`
	Cautious bool  `json:"cautious,omitempty"`
	// Over lists the settings that the fleet's members had.
	Over []string `json:"over,omitempty"`
}

const modeSwitch, ruleOn, ruleOff = "mode", "on", "off"

func (s *Switches) value(name string) string {
	switch {
	case name == modeSwitch:
		return string(s.Mode)
	case s.isOff(name):
		return ruleOff
	}
	return ruleOn
}

func (s *Switches) set(name, value string) {
	if name == modeSwitch {
		s.Mode = Mode(value)
	} else if s.Disabled = slices.DeleteFunc(slices.Clone(s.Disabled), func(other string) bool { return other == name }); value == ruleOff {
		s.Disabled = append(s.Disabled, name)
	}
}

func (s *Switches) fingerprint() string {
	return strings.Join(append([]string{string(s.Mode)}, slices.Sorted(slices.Values(s.Disabled))...), " -")
}

func moreCautious(name, value, other string) bool {
	if name == modeSwitch {
		return Mode(value).moreCautious(Mode(other))
	}
	return value == ruleOff && other != ruleOff
}

// Valid reports whether orders that were read from a store can be followed.
func (o *Orders) Valid() bool {
	order, given := o.Given[modeSwitch]
	return (o.Mode == "" || slices.Contains(Modes(), o.Mode)) && (!given || slices.Contains(Modes(), Mode(order.Value)))
}

// switchboard joins the settings' switches with the operator's orders.
type switchboard struct {
	current atomic.Pointer[Switches]

	mu         sync.Mutex
	configured Switches
	stored     Orders
	// pending holds the orders that are in force here and not stored yet, and fleet the members' settings.
	pending map[string]Order
	fleet   []Switches
}

func (b *switchboard) configure(configured Switches) {
	b.configured, b.pending = configured, map[string]Order{}
	b.current.Store(&configured)
}

func (b *switchboard) settings() Switches {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.configured
}

func (b *switchboard) apply(name, value string) {
	if next := *b.current.Load(); next.value(name) != value {
		next.set(name, value)
		b.current.Store(&next)
	}
}

func (b *switchboard) give(name, value string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.apply(name, value)
	b.pending[name] = Order{Value: value}
}

func (b *switchboard) hasPending() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.pending) > 0
}

// absorb follows the orders that are new. Of two that did not know of each other, the more cautious holds.
func (b *switchboard) absorb(theirs Orders, starting bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for name, known := range b.stored.Given {
		if _, pending := b.pending[name]; !pending && theirs.Given[name].Serial < known.Serial {
			b.pending[name] = known // The store has lost it.
		}
	}
	for name, order := range theirs.Given {
		own, pending := b.pending[name]
		switch {
		case order.Serial <= b.stored.Given[name].Serial:
		case starting && !slices.Contains(order.Over, b.configured.fingerprint()):
		case !pending || own.Serial > 0 || moreCautious(name, order.Value, own.Value):
			b.apply(name, order.Value)
			delete(b.pending, name)
		}
	}
	if b.stored = theirs; starting {
		b.eachCautious(theirs.Switches, func(name, value string) {
			b.apply(name, value)
			delete(b.pending, name)
		})
	}
}

// eachCautious visits those of the switches that are more cautious than the ones in force.
func (b *switchboard) eachCautious(switches Switches, visit func(name, value string)) {
	for _, name := range append([]string{modeSwitch}, switches.Disabled...) {
		if value := switches.value(name); value != "" && moreCautious(name, value, b.current.Load().value(name)) {
			visit(name, value)
		}
	}
}

// toStore returns the orders with those that are pending, or nil if none is.
func (b *switchboard) toStore(now time.Time) *Orders {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.pending) == 0 {
		return nil
	}
	next := Orders{Switches: b.stored.Switches, Given: map[string]Order{}}
	maps.Copy(next.Given, b.stored.Given)
	for name, order := range b.pending {
		if order.Serial == 0 {
			order = b.address(name, order.Value)
			order.Serial = max(next.Given[name].Serial+1, now.UnixMicro())
		}
		if next.Given[name] = order; order.Cautious {
			next.set(name, order.Value)
		} else {
			next.set(name, "")
		}
	}
	return &next
}

func (b *switchboard) address(name, value string) Order {
	order := Order{Value: value, Cautious: moreCautious(name, value, b.configured.value(name))}
	for _, settings := range b.fleet {
		if order.Cautious = order.Cautious || moreCautious(name, value, settings.value(name)); !slices.Contains(order.Over, settings.fingerprint()) {
			order.Over = append(order.Over, settings.fingerprint())
		}
	}
	return order
}

func (b *switchboard) noteStored(orders *Orders) {
	if orders == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stored = *orders
	maps.DeleteFunc(b.pending, func(name string, order Order) bool { return orders.Given[name].Value == order.Value })
}

func (r *Registry) absorbOrders(orders Orders) {
	before := r.Switches()
	r.switches.absorb(orders, !r.Loaded())
	switch now := r.Switches(); {
	case now == before:
	case r.Loaded():
		r.options.Logger.Info("following an operator's control from the shared store", "mode", string(now.Mode), "rules_off", now.Disabled)
	default:
		r.options.Logger.Warn("an operator's stored controls override the settings, until they are changed with proxy control",
			"mode", string(now.Mode), "rules_off", now.Disabled)
	}
}

// addressOrders finds out which settings the pending orders override.
func (r *Registry) addressOrders() error {
	if !r.shared() {
		return nil
	}
	members, err := r.options.Roster.Members()
	if err != nil {
		return fmt.Errorf("list the members: %w", err)
	}
	b := &r.switches
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fleet = []Switches{b.configured}
	for _, m := range members {
		b.fleet = append(b.fleet, m.Settings)
	}
	return nil
}
