package cost

import "math"

// HiveCost is a cost in the distributed profile. Rows are those that the work
// yields.
type HiveCost struct {
	CPU  float64 `json:"cpu"`
	IO   float64 `json:"io"`
	Rows float64 `json:"rows"`
}

// Total is what costs are compared on.
func (c HiveCost) Total() float64 { return c.CPU + c.IO }

// less lets rows break a tie.
func (c HiveCost) less(other HiveCost) bool {
	return c.Total() < other.Total() || c.Total() == other.Total() && c.Rows < other.Rows
}

// then adds the work that follows, whose rows are the result's.
func (c HiveCost) then(next HiveCost) HiveCost {
	return HiveCost{c.CPU + next.CPU, c.IO + next.IO, next.Rows}
}

// hivePrices are the constants multiplied out.
type hivePrices struct {
	compare, network, storageRead, storageWrite float64
	// shuffle is a byte written to disk, read again and sent.
	shuffle, memory, split float64
}

func (c HiveConfig) prices() hivePrices {
	network := c.Network * c.CPU
	read, write := c.LocalRead*network, c.LocalWrite*network
	return hivePrices{
		compare: c.CPU, network: network, storageRead: c.StorageRead * read, storageWrite: c.StorageWrite * write,
		shuffle: write + read + network, memory: float64(c.Memory), split: float64(c.SplitSize),
	}
}

// flow is the rows that go into an operator.
type flow struct {
	rows, rowSize float64
	// sorted says that they come in the order of the join's key.
	sorted bool
}

func (f flow) bytes() float64 { return f.rows * f.rowSize }

func (f flow) part(share float64) flow {
	f.rows *= share
	return f
}

// comparisons is T ln T, which a fraction of a row must not make negative.
func comparisons(rows float64) float64 { return rows * math.Log(max(rows, 1)) }

func (p hivePrices) scan(table flow) HiveCost  { return HiveCost{IO: p.storageRead * table.bytes()} }
func (p hivePrices) write(in flow) HiveCost    { return HiveCost{IO: p.storageWrite * in.bytes()} }
func (p hivePrices) filter(in flow) HiveCost   { return HiveCost{CPU: in.rows * p.compare} }
func (p hivePrices) fits(small flow) bool      { return small.bytes() <= p.memory }
func (p hivePrices) tasks(stream flow) float64 { return max(math.Ceil(stream.bytes()/p.split), 1) }

func (p hivePrices) aggregate(in flow, bucketed bool) HiveCost {
	cost := HiveCost{CPU: comparisons(in.rows) * p.compare}
	if !bucketed {
		cost.IO = p.shuffle * in.bytes()
	}
	return cost
}

func (p hivePrices) commonJoin(a, b flow) (cost HiveCost) {
	for _, side := range []flow{a, b} {
		if cost.CPU += side.rows * p.compare; !side.sorted {
			cost.CPU += comparisons(side.rows) * p.compare
		}
		cost.IO += p.shuffle * side.bytes()
	}
	return cost
}

// mapJoin prices a bucket map join too. Hive leaves the term for building the
// hash table unscaled by the price of a comparison; here it is scaled.
func (p hivePrices) mapJoin(small, stream flow) HiveCost {
	return HiveCost{CPU: (2*small.rows + stream.rows) * p.compare, IO: p.network * small.bytes() * p.tasks(stream)}
}

func (p hivePrices) mergeJoin(small, stream flow) HiveCost {
	return HiveCost{CPU: (small.rows + stream.rows) * p.compare, IO: p.mapJoin(small, stream).IO}
}

// skewJoin takes the share of each side that has a hot key.
func (p hivePrices) skewJoin(small, stream flow, hotInSmall, hotInStream float64) HiveCost {
	return p.mapJoin(small.part(hotInSmall), stream.part(hotInStream)).
		then(p.commonJoin(small.part(1-hotInSmall), stream.part(1-hotInStream)))
}
