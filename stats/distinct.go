package stats

// Distinct estimates how many distinct combinations of the columns there are in
// the part of the table that the rows stand for, with NULL as a value. It
// reports false if the sample cannot tell.
func (s *Sample) Distinct(rows RowSet, columns ...int) (float64, bool) {
	selected := make([]*sampleColumn, len(columns))
	for i, position := range columns {
		if selected[i] = s.comparable(position); selected[i] == nil {
			return 0, false
		}
	}
	groups := make(map[uint64]*sighting)
	for row, run := range s.withRuns(rows) {
		var combination uint64
		for _, c := range selected {
			combination = (combination ^ uint64(c.codes[row])) * 0x9E3779B97F4A7C15
		}
		if groups[combination] == nil {
			groups[combination] = new(sighting)
		}
		groups[combination].add(run)
	}
	var seen census
	for _, group := range groups {
		seen.add(*group)
	}
	return seen.distinct(s.fraction()), len(groups) > 0
}

// fraction returns the share of the table that was read.
func (s *Sample) fraction() float64 { return min(float64(s.rows)/max(s.owner.Rows, 1), 1) }

// withRuns yields each row with the number of its run, counted from 1.
func (s *Sample) withRuns(rows RowSet) func(func(int, int32) bool) {
	return func(yield func(int, int32) bool) {
		var run int32
		for row := range rows.Rows() {
			for int(run) < len(s.runs) && s.runs[run] <= row {
				run++
			}
			if len(s.runs) == 0 {
				run++
			}
			if !yield(row, run) {
				return
			}
		}
	}
}

// sighting is how often one value was seen.
type sighting struct{ rows, runs, lastRun int32 }

func (s *sighting) add(run int32) {
	s.rows++
	if s.lastRun != run {
		s.runs, s.lastRun = s.runs+1, run
	}
}

// census counts a value once for each run that it is in, since a value that
// repeats among neighbours says nothing of the rest of the table.
type census struct{ values, once, twice, sightings float64 }

func (c *census) add(s sighting) {
	c.values++
	c.sightings += float64(s.runs)
	switch s.runs {
	case 1:
		c.once++
	case 2:
		c.twice++
	}
}

// distinct is Chao and Lin's estimate for sampling without replacement. It
// rests on the values seen once and twice, so hot keys do not disturb it.
func (c census) distinct(fraction float64) float64 {
	if c.once == 0 || fraction >= 1 {
		return c.values
	}
	// Among repeated values, one seen once is no sign of many more.
	repeats := max(c.twice, min(c.values-c.once, 1))
	return c.values + c.once*c.once/(2*repeats+c.once*fraction/(1-fraction))
}
