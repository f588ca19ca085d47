package tuner

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/shadow"
)

// node is a recipe that has been run.
type node struct {
	recipe *recipe.Recipe
	shown  *recipe.Description
	// statement is its text for the first call.
	statement shadow.Statement
	// time is 0 if it was stopped.
	time time.Duration
	// cost is estimated, and 0 if unknown.
	cost float64
}

// action is what taking a move does.
type action uint8

const (
	run action = iota
	// hintAndRun first adds the hints that are estimated best, which takes an EXPLAIN.
	hintAndRun
	// expandHints and expandSteps add the moves that lead on from the base.
	expandHints
	expandSteps
	// recount counts the rows of the base's joins, and adds the plans that wrong estimates hid.
	recount
	// rematch times the move's rival against the best candidate.
	rematch
)

// move is one piece of work that a search may do.
type move struct {
	action action
	base   *node
	recipe *recipe.Recipe
	// kind groups the moves that learn from each other, and key names this one whatever its base.
	kind, key string
	// prior is its promise before any experience. At 1, a move is well worth its run.
	prior float64
	// made is set once the server's plan for it has been priced.
	made *optimizer.Made
	// rival is the candidate of a rematch.
	rival *node
}

// leastPromise ends a search.
const leastPromise = 0.01

func (s *Search) promise(m *move) float64 {
	// A base that lost may still lead somewhere, and less so the further behind it is.
	const behind = 0.25
	promise := m.prior * s.tuner.experience.factor(m.kind, s.tables)
	if m.base != nil && m.base != s.best() {
		promise *= max(behind, 0.7*math.Sqrt(float64(s.best().time)/float64(cmp.Or(m.base.time, math.MaxInt64))))
	}
	if outcome, tried := s.outcomes[m.key]; tried && m.action <= hintAndRun {
		promise *= outcome
	}
	return promise
}

// The factors on a move that has been run on another base.
const helpedBefore, lostBefore = 3, 0.5

// putsOff lowers a move's promise, once, if the server's plan for it is estimated
// far worse than the best one's. The move is not dropped, since estimates can be wrong.
func (s *Search) putsOff(m *move, made *optimizer.Made) bool {
	const farWorse, leastFactor = 1.5, 0.15
	best := s.best().cost
	if m.made != nil || m.base == nil || best == 0 || made.Cost < farWorse*best {
		return false
	}
	m.made, m.prior = made, m.prior*max(best/made.Cost, leastFactor)
	return true
}

// next returns the position of the most promising move, and its promise.
func (s *Search) next() (at int, promise float64) {
	for i, m := range s.frontier {
		if p := s.promise(m); p > promise {
			at, promise = i, p
		}
	}
	return at, promise
}

func (s *Search) push(moves ...*move) {
	const most = 600
	if s.frontier = append(s.frontier, moves...); len(s.frontier) > most {
		slices.SortStableFunc(s.frontier, func(a, b *move) int { return cmp.Compare(s.promise(b), s.promise(a)) })
		s.frontier = slices.Clip(s.frontier[:most])
	}
}

// open makes a node the base of further moves.
func (s *Search) open(n *node, prior float64) {
	s.push(&move{action: expandHints, base: n, prior: prior}, &move{action: recount, base: n, prior: min(prior, 2) / 8})
	if !s.hintsOnly {
		s.push(&move{action: expandSteps, base: n, prior: prior})
	}
}
