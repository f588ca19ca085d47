package registry

import (
	"fmt"
	"slices"
	"time"

	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/shadow"
)

// Policy is the evidence that a promotion takes.
type Policy struct {
	// Samples is the fewest equal answers.
	Samples    int
	MinSpeedup float64
	// Recheck is the longest that a settled proof goes between comparisons.
	Recheck time.Duration
	// Force has rewrites sent in rewrite mode even where they are slower.
	Force bool
}

const (
	// leastSaving covers the check of definitions that each rewritten call pays.
	leastSaving = time.Millisecond
	// emptySamples is how many empty answers vouch for a recipe of hints alone.
	emptySamples = 5
	// maxDiffering is how many differing answers in a row end a recipe's run.
	maxDiffering = 3
	// maxUntimed is how many runs without a time do.
	maxUntimed = 5
)

// Proof is the evidence on one recipe in one band.
//
//	proving  -> promoted  equal answers, and as many timings as the gain needs
//	proving  -> rejected  no gain, a faster rival, or answers that keep differing
//	promoted -> demoted   slower than the original, or answers that keep differing
//	rejected, demoted -> proving  a later comparison shows a clear gain
//	any      -> proving   a fact has changed, or another recipe gave a mismatch
type Proof struct {
	Recipe string `json:"recipe"`
	State  State  `json:"state"`
	// Scope is what the evidence holds within, if the recipe is a proposal.
	Scope string `json:"scope,omitempty"`
	// Why is the evidence for the state, in words.
	Why string `json:"why,omitempty"`
	// Slower says that the recipe lost to the original, and did not just fail
	// to win. Outrun says that it only lost to another recipe.
	Slower bool `json:"slower,omitempty"`
	Outrun bool `json:"outrun,omitempty"`

	Runs int `json:"runs"`
	// Matches counts equal answers that had rows, and Empty those that had none.
	Matches int `json:"matches"`
	Empty   int `json:"empty,omitempty"`
	// Differing counts the latest answers in a row that differed as SQL allows.
	Differing int `json:"differing,omitempty"`
	// Original and Rewritten are the latest timings, in pairs.
	Original  Times `json:"original,omitempty"`
	Rewritten Times `json:"rewritten,omitempty"`
	// Compared is when it last was, and Conditions what speed then depended on.
	Compared   time.Time `json:"compared,omitzero"`
	Conditions uint64    `json:"conditions,omitempty"`
	// Checks counts the comparisons since it was settled.
	Checks    int `json:"checks,omitempty"`
	Demotions int `json:"demotions,omitempty"`

	// What the band's latest offer said of the recipe.
	chosen, doubtful, withdrawn, constant bool
	// obstacle is why the last run gave no evidence.
	obstacle string
	// flattered says that a timing may owe its lead to luck among rivals, or to
	// a client's call that found the server's cache cold.
	flattered bool
	// adopted says that the evidence is another proxy's, and no call has met it here.
	adopted bool
	// literals holds hashes of the values that it was last compared with.
	literals []uint64
	// footprint is the latest offer's, and measured that of the latest comparison.
	footprint, measured *recipe.Footprint
	heard               testimony
	loan                loan
	watch
}

// Run is one comparison of one recipe.
type Run struct {
	Recipe string
	// Verdict is empty if the recipe was only timed.
	Verdict shadow.Verdict
	Reason  string
	// Differed says that the answers were not the same, and Empty that the original's proves little.
	Differed, Empty bool
	// Original and Rewritten are 0 where not measured. If the recipe was
	// Stopped, Rewritten is how long it had run.
	Original, Rewritten time.Duration
	Stopped             bool
	// Recorded says that Original is a client's call, made at another moment.
	Recorded bool
}

func (run Run) timed() bool { return run.Original > 0 && run.Rewritten > 0 }

func (p *Proof) restart() {
	*p = Proof{
		Recipe: p.Recipe, State: Proving, Scope: p.Scope, Demotions: p.Demotions,
		chosen: p.chosen, doubtful: p.doubtful, withdrawn: p.withdrawn, constant: p.constant, footprint: p.footprint,
	}
}

func (p *Proof) speedup() float64 {
	return float64(p.Original.median()) / float64(max(p.Rewritten.median(), 1))
}

func (policy Policy) gains(original, rewritten time.Duration) bool {
	return float64(original) >= policy.MinSpeedup*float64(rewritten) && original-rewritten >= leastSaving
}

func (p *Proof) wins(policy Policy) (count int) {
	for i, original := range p.Original {
		if policy.gains(original, p.Rewritten[i]) {
			count++
		}
	}
	return count
}

// ClearGain is the speedup that the noise between two runs cannot explain.
const ClearGain = 3

// timingsFor falls as the gain rises above the noise.
func timingsFor(speedup float64) int {
	switch {
	case speedup >= ClearGain:
		return 2
	case speedup >= 1.8:
		return 3
	}
	return 5
}

func (p *Proof) timingsNeeded() int {
	const beyondDoubt = 8
	if p.speedup() >= beyondDoubt && !p.flattered {
		return 1
	}
	return timingsFor(p.speedup())
}

func (p *Proof) describe() string {
	return fmt.Sprintf("%d of %d answers equal; median %s against the original's %s (%.2fx)",
		p.Matches+p.Empty, p.Runs, round(p.Rewritten.median()), round(p.Original.median()), p.speedup())
}

func round(d time.Duration) time.Duration { return d.Round(time.Microsecond) }

// add takes in a run that was no mismatch.
func (p *Proof) add(run Run) {
	if p.obstacle = ""; run.Verdict != "" {
		p.Runs++
	}
	switch {
	case run.Verdict == shadow.Match && run.Empty:
		p.Empty++
		p.Differing = 0
	case run.Verdict == shadow.Match:
		p.Matches++
		p.Differing = 0
	// Rows may have changed since a client's call. Its time must not settle the
	// proof before one snapshot has shown whether the recipe is wrong.
	case run.Differed && run.Recorded:
		p.obstacle = run.Reason
		return
	case run.Differed:
		p.Differing++
		fallthrough
	case run.Verdict == shadow.Inconclusive:
		p.obstacle = run.Reason
	}
	if run.timed() {
		p.Original.add(run.Original)
		p.Rewritten.add(run.Rewritten)
	}
}

// hasAnswers reports whether enough answers were equal. A wrong rule can easily
// find no rows too, whereas hints leave the text's meaning alone.
func (p *Proof) hasAnswers(e *Entry, policy Policy) bool {
	if p.Differing > 0 || 2*(p.Matches+p.Empty) <= p.Runs && p.Matches < emptySamples {
		return false
	}
	if e.isProposal() {
		return e.lacksValues(p, policy) == 0
	}
	return p.Matches > 0 && p.Matches+p.Empty >= policy.Samples || len(e.Rules) == 0 && p.Empty >= max(policy.Samples, emptySamples)
}

func (p *Proof) hasTimings(policy Policy) bool {
	return len(p.Original) >= p.timingsNeeded() && 5*p.wins(policy) >= 4*len(p.Original)
}

// settle moves a proof that is Proving on, if the evidence allows.
func (p *Proof) settle(e *Entry, band *Band, policy Policy) {
	// One long run is no accident of scheduling.
	const long = 250 * time.Millisecond
	timings, wins := len(p.Original), p.wins(policy)
	original, rewritten := p.Original.median(), p.Rewritten.median()
	switch {
	case p.Differing >= maxDiffering:
		p.Why = "its answers keep differing, by " + p.obstacle
	case p.hasTimings(policy) && band.clientsWereFaster(rewritten):
		p.Why, p.Slower = "clients get the original faster than that, as from a query cache", true
	case p.hasTimings(policy) && p.hasAnswers(e, policy):
		p.State, p.Why, p.Slower, p.Checks = Promoted, p.describe(), false, 0
		return
	case timings-wins >= 2 && 2*wins < timings, wins == 0 && original >= long && rewritten >= original:
		p.Why = "no clear gain"
	case timings == keptTimes && !p.hasTimings(policy):
		p.Why = "no steady gain"
	case p.Runs >= maxUntimed && timings == 0, p.Runs-p.Matches-p.Empty >= 3*maxUntimed:
		p.Why = "too few conclusive comparisons: " + p.obstacle
	default:
		return
	}
	p.State, p.Why, p.Checks, p.watch = Rejected, p.Why+"; "+p.describe(), 0, watch{live: p.live}
	p.Slower = p.Slower || rewritten-original > max(leastSaving, original/10)
}

// clientsWereFaster reports whether each of the latest calls that got the
// original beat the time of the rewrite by far.
func (b *Band) clientsWereFaster(rewritten time.Duration) bool {
	const calls = 3
	return len(b.Original) >= calls && 2*slices.Max(b.Original[len(b.Original)-calls:])+leastSaving < rewritten
}

// review judges a recipe that clients get by one more run, on the given literals.
func (p *Proof) review(run Run, literals uint64) {
	switch {
	case p.Differing >= maxDiffering:
		p.demote("its answers keep differing, by " + p.obstacle)
	case !run.timed():
	case run.Rewritten < run.Original && !run.Stopped:
		if !p.suspect || literals == p.slowLiterals {
			p.clear()
		}
	// A second opinion is for a close result, with no slow call behind it.
	case p.suspect || run.Rewritten > 2*run.Original+leastSaving:
		p.demote(fmt.Sprintf("a comparison took %s against the original's %s", round(run.Rewritten), round(run.Original)))
	default:
		p.suspect, p.slow, p.slowLiterals = true, run.Rewritten, literals
	}
}

func (p *Proof) demote(why string) {
	p.State, p.Why, p.Slower, p.Checks, p.watch = Demoted, why, true, 0, watch{}
	p.Demotions++
}
