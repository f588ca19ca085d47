package registry

import "fmt"

// Absorb merges all that another store holds into this registry's, and returns
// how many shapes that was once they are stored. A block or quarantine in either holds.
func (r *Registry) Absorb(from Store) (shapes int, err error) {
	if !r.Loaded() {
		return 0, fmt.Errorf("%w: %s", ErrStore, r.Problem())
	}
	contents, err := from.Read(Cursor{})
	if err != nil {
		return 0, err
	}
	return len(contents.Records), r.order(false, func() error {
		for digest, record := range contents.Records {
			s := r.Open(record.identity(digest)).lock()
			s.absorb(&Record{}, record)
			s.touch()
			s.mu.Unlock()
		}
		if contents.Orders != nil {
			r.switches.eachCautious(contents.Orders.Switches, r.switches.give)
		}
		return nil
	})
}
