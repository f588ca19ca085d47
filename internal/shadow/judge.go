package shadow

import (
	"slices"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/session"
)

// judge decides whether answers agree with the original's. Nearly always the
// hashes settle it. Otherwise the rows are tallied twice: strictly, for a
// match, and with everything that SQL leaves open taken out, for a mismatch.
// What passes only the second is inconclusive.
type judge struct {
	snapshot *snapshot
	trial    *Trial
	traits   traits
	original *answer
	ties     *ties
}

func (j *judge) compare(rewritten *answer) (Verdict, string, error) {
	verdict, reason, err := j.compareAnswers(rewritten)
	if verdict != Mismatch || err != nil || columnDifference(j.original.columns, rewritten.columns) != "" {
		return verdict, reason, err
	}
	excuse, err := j.excuse(reason == ReasonRowCount || reason == ReasonFoundRows)
	if excuse == "" && err == nil {
		excuse, err = j.excuseByChange(rewritten)
	}
	if excuse != "" || err != nil {
		return Inconclusive, excuse, err
	}
	return Mismatch, reason, nil
}

func (j *judge) compareAnswers(rewritten *answer) (Verdict, string, error) {
	original := j.original
	switch reason := columnDifference(original.columns, rewritten.columns); {
	case reason != "":
		return Mismatch, reason, nil
	case original.rows != rewritten.rows:
		return Mismatch, ReasonRowCount, nil
	case original.foundRows != rewritten.foundRows:
		return Mismatch, ReasonFoundRows, nil
	case original.sequence == rewritten.sequence || original.bag == rewritten.bag && !j.isOrdered():
		return Match, "", nil
	}
	return j.examine(rewritten)
}

// excuse says why SQL lets any value of two correct runs differ, if it does, or
// with inCount, the number of their rows.
func (j *judge) excuse(inCount bool) (string, error) {
	switch t := &j.traits; {
	case t.limitsInside:
		return ReasonInnerLimit, nil
	case t.concatenatesInside:
		return ReasonConcatenation, nil
	case inCount && !t.filtersComputed:
		return "", nil
	case t.picks && t.spells:
		return ReasonCollation, nil
	case t.takesAnyValue:
		return ReasonLooseGroup, nil
	case t.windows && t.readsPosition:
		return ReasonWindowTies, nil
	case t.aggregates && !j.trial.Determinism.Groups:
		if loose, err := j.snapshot.groupsLoosely(j.original.statement); loose || err != nil {
			return ReasonLooseGroup, err
		}
	}
	return "", nil
}

// excuseByChange says why the two runs may have read different things, if they
// may. Where the snapshot does not hold everything still, that is so only if one
// of the texts fails to repeat its own answer.
func (j *judge) excuseByChange(rewritten *answer) (string, error) {
	var excuse string
	switch {
	case j.trial.Server.Has(engine.PooledSessions):
		return j.excuseByOriginal(rewritten)
	case !j.trial.hasSnapshots():
		excuse = ReasonNoSnapshot
	case j.snapshot.clockRuns && j.traits.readsClock:
		excuse = ReasonClock
	default:
		return "", nil
	}
	// The order is uneven, so that a writer which toggles a row cannot keep step with it.
	a, b := j.original, rewritten
	for _, first := range []*answer{a, a, b, b, b, a, b, a, a, b, b, a} {
		again, err := j.snapshot.measure(first.statement, j.trial.Timeout)
		if err != nil || again.digest != first.digest || again.foundRows != first.foundRows {
			return excuse, err
		}
	}
	return "", nil
}

// excuseByOriginal is excuseByChange behind a gateway, which may answer a rewritten
// text wrongly and each time otherwise. So only a change in the original's answer counts.
func (j *judge) excuseByOriginal(rewritten *answer) (string, error) {
	const repeats = 4
	// Shards answer in any order, so a new order is a change only if the order was in question.
	inOrder := j.original.bag == rewritten.bag
	for range repeats {
		again, err := j.snapshot.measure(j.original.statement, j.trial.Timeout)
		if err != nil || again.bag != j.original.bag || inOrder && again.sequence != j.original.sequence {
			return ReasonNoSnapshot, err
		}
	}
	return "", nil
}

func (j *judge) reachesLimit(rows uint64) bool {
	limit := j.trial.State.SelectLimit
	return rows >= j.traits.outer.limit || limit > 0 && rows >= limit
}

func (j *judge) isOrdered() bool {
	return len(j.traits.outer.keys) > 0 || j.sortsGroups() ||
		j.traits.outer.inheritsOrder && j.trial.Server.Has(engine.InheritedOrder)
}

func (j *judge) sortsGroups() bool {
	return j.traits.outer.grouped && !j.traits.windows && j.trial.Server.Has(engine.SortedGroups)
}

func (j *judge) examine(rewritten *answer) (Verdict, string, error) {
	if err := j.findTies(); err != nil {
		return Inconclusive, "", err
	}
	strict, lenient := j.rules()
	strictA, strictB := tally{rules: strict}, tally{rules: strict}
	lenientA, lenientB := tally{rules: lenient}, tally{rules: lenient}
	if err := j.snapshot.revisit(j.original, func(r row) { strictA.add(r); lenientA.add(r) }); err != nil {
		return Inconclusive, "", err
	}
	if err := j.snapshot.revisit(rewritten, func(r row) { strictB.add(r); lenientB.add(r) }); err != nil {
		return Inconclusive, "", err
	}
	sameButFloats := strictA.withText == strictB.withText
	switch {
	case sameButFloats && strictA.floatError(&strictB) <= floatTolerance:
		return Match, "", nil
	case !j.agreeLeniently(&lenientA, &lenientB):
		if j.original.bag == rewritten.bag {
			return Mismatch, ReasonOrder, nil
		}
		return Mismatch, ReasonValues, nil
	case j.original.bag == rewritten.bag:
		return Inconclusive, ReasonUnknownTies, nil
	case lenient.begin > 0 || lenient.end < j.original.rows:
		if j.isOrdered() {
			return Inconclusive, ReasonLimitTies, nil
		}
		return Inconclusive, ReasonUnorderedLimit, nil
	case sameButFloats:
		return Inconclusive, ReasonRounding, nil
	case j.traits.concatenates:
		return Inconclusive, ReasonConcatenation, nil
	case j.traits.picks:
		return Inconclusive, ReasonCollation, nil
	}
	return Inconclusive, ReasonUnknownTies, nil
}

func (j *judge) rules() (strict, lenient *tallyRules) {
	columns, rows, t := j.original.columns, j.original.rows, &j.traits
	strict = &tallyRules{columns: columns, runs: &j.ties.sure, looseFloats: t.sums, end: rows}
	lenient = &tallyRules{
		columns: columns, runs: &j.ties.possible, end: rows, fixedKeys: j.ties.fixedKeys,
		foldsText:   t.picks || t.concatenates,
		looseFloats: t.sums || t.picks, // 0 and -0 are one group.
	}
	if j.trial.Determinism.Order { // No row ties with one beyond the LIMIT.
		return strict, lenient
	}
	if t.outer.skips {
		if lenient.begin = j.ties.possible.second; lenient.begin == 0 {
			lenient.begin = rows
		}
	}
	if j.reachesLimit(rows) {
		lenient.end = j.ties.possible.last
	}
	return strict, lenient
}

func (j *judge) agreeLeniently(a, b *tally) bool {
	ignoresText := j.traits.concatenates || a.hasForeignText || b.hasForeignText
	if a.withoutText != b.withoutText || !ignoresText && a.withText != b.withText {
		return false
	}
	// Rounding turns an error in the last bit into one in the last digit.
	const floatingDecimals = 31
	rounded := j.traits.rounds || slices.ContainsFunc(j.original.columns, func(c session.Column) bool {
		return isFloat(c) && c.Decimals < floatingDecimals
	})
	return j.traits.sums && rounded || a.floatError(b) <= doubtfulError
}

func (j *judge) findTies() error {
	if j.ties != nil {
		return nil
	}
	rows := j.original.rows
	found := ties{sure: eachRow(rows)} // Unless the keys tell, any rows may tie.
	switch {
	case !j.isOrdered():
		found = ties{}
	case j.sortsGroups() || j.trial.Determinism.Order:
		found.possible = eachRow(rows)
	case len(j.traits.outer.keys) > 0:
		finder, err := j.readKeys()
		if err != nil {
			return err
		}
		if finder != nil && finder.position == rows {
			found = finder.result(len(j.original.columns))
		}
	}
	j.ties = &found
	return nil
}

// readKeys returns nil if the sort keys' values cannot be had.
func (j *judge) readKeys() (*tieFinder, error) {
	keys, keyed, ok := j.traits.outer.locateKeys(j.original)
	if !ok {
		return nil, nil
	}
	finder := &tieFinder{keys: keys, columns: j.original.columns, traits: &j.traits}
	if keyed == nil {
		return finder, j.snapshot.revisit(j.original, finder.add)
	}
	statement := j.original.statement
	statement.SQL = keyed
	_, _, err := j.snapshot.stream(statement, j.trial.Timeout, func(columns []session.Column, r row) {
		finder.columns = columns
		finder.add(r)
	})
	if isRefusal(err) {
		return nil, nil // A key may use an alias, which a select list cannot.
	}
	return finder, err
}
