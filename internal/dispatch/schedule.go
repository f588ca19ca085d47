package dispatch

import (
	"math/rand/v2"
	"time"

	"github.com/planwright/planwright/internal/registry"
)

// The reasons for dropping a job.
const (
	dropQueueFull    = "queue_full"
	dropBudget       = "budget"
	dropTooSlow      = "too_slow"
	dropSchemaChange = "schema_change"
	dropError        = "error"
)

// worthRecording is the time from which a client's answer is kept as a hash, to
// spare the server a run of the original.
const worthRecording = 20 * time.Millisecond

// wants reports whether the mode and the settings allow a comparison of that need at all.
func (d *Dispatcher) wants(need registry.Need) bool {
	mode, byMode := d.registry.Mode(), d.config.Sample == sampleByMode
	switch {
	case mode == registry.Passthrough || d.config.Sample == 0 || need == registry.NoNeed:
		return false
	case need == registry.Settled:
		return !byMode && mode != registry.Auto
	case need == registry.Unproven:
		return !byMode || mode != registry.Rewrite
	}
	return true
}

// samples is wants for one call, of which shadow.sample takes only a share.
func (d *Dispatcher) samples(need registry.Need) bool {
	return d.wants(need) && (need >= registry.First || d.config.Sample == sampleByMode || rand.Float64() < d.config.Sample)
}

// hasRoom keeps one busy shape from filling a queue that the budget drains slowly.
func (d *Dispatcher) hasRoom(q *queue, slot uint64, need registry.Need) bool {
	const callsEach = 3
	waiting := int(q.backlog[slot].Load())
	switch {
	case need == registry.Recheck:
		return waiting == 0
	case need >= registry.First:
		return waiting <= callsEach
	case q.budget.lifted() || waiting < callsEach:
		return true
	case need == registry.Settled:
		d.options.Telemetry.ShadowDropped(dropBudget)
	}
	return false
}

func (d *Dispatcher) enqueue(q *queue, j *job) {
	if q.add(j) {
		d.options.Telemetry.ShadowDropped(dropQueueFull)
	}
}

// planningPart is the most that planning may take of the budget, or a flood of
// new shapes would keep any from being proven.
const planningPart = 0.25

func (d *Dispatcher) ratePlanning(j *job, c credit) rating {
	const typicalCost = 5 * time.Millisecond
	if d.registry.Mode() == registry.Passthrough {
		return rating{}
	}
	r := rating{need: registry.Unproven, worth: j.shape.ServerTime(), cost: typicalCost, due: c.due(c.whole / 10)}
	if all := c.within; all != nil && r.due.IsZero() {
		r.due = all.due(all.whole / 50)
	}
	return r
}

// method is where a comparison gets the original's answer and time.
type method uint8

const (
	// impossible is for an original that outlasts the time-out, with no answer recorded.
	impossible method = iota
	// sideBySide runs both texts in one snapshot. Only this can show a mismatch.
	sideBySide
	// recorded takes the client's own call for the original.
	recorded
	// confirming times a recipe again, and runs the original only until it has
	// clearly lost. A client's one call may have been slow for a cold cache.
	confirming
	// outlasting runs only the original, and only until it has lost to a client's call of a borrowed recipe.
	outlasting
)

// methodFor spares the server a costly original where a call of a client's says as much.
func (d *Dispatcher) methodFor(j *job, task registry.Task) (m method, cost time.Duration) {
	if task.OriginalFor > 0 && task.OriginalFor <= d.config.Timeout && j.rewritten {
		return outlasting, task.OriginalFor
	}
	original, each := max(j.usual(task), j.leastOriginal), task.Expected
	if each == 0 {
		// The first should win, and then the others are stopped at its time.
		speedup := j.offer.Candidates[task.Contenders[0]].Description.EstimatedSpeedup
		each = time.Duration(float64(original) / min(max(speedup*0.8, 1), 20))
		if task.Best > 0 {
			each = task.Best + hiccup
		}
	}
	candidates := max(each, j.leastCandidate) * time.Duration(len(task.Contenders))
	canRun := original <= d.config.Timeout
	switch {
	case task.Need == registry.Urgent, original < worthRecording:
	case task.Confirm && confirmingLimit(task) < original:
		return confirming, candidates + min(confirmingLimit(task), d.config.Timeout)
	case j.recording != nil && (j.runs == 0 || task.Expected == 0):
		// The trial is cut short where the credit ends, so a poor estimate need not hold it up.
		return recorded, min(candidates, max(d.comparisons.budget.whole()/4, j.leastCandidate))
	case !canRun:
		return impossible, 0
	}
	return sideBySide, original + candidates
}

// hiccup is what a busy server may add to any statement.
const hiccup = 20 * time.Millisecond

// confirmingLimit is how long an original has to run to have clearly lost.
func confirmingLimit(task registry.Task) time.Duration {
	return registry.ClearGain*task.Expected + hiccup
}

// usual is the time that the job's original is expected to take.
func (j *job) usual(task registry.Task) time.Duration {
	if j.rewritten {
		return task.Original
	}
	return j.took
}

// taskOf returns a task of the need NoNeed if the job is of no further use.
func (d *Dispatcher) taskOf(j *job) registry.Task {
	// One call's literals can show no more than so many timings do.
	const mostRuns = 12
	task := j.shape.Task(j.offer, j.literals, j.hadRows)
	// A proof that was begun is finished, also where the mode would begin none.
	goesOn := j.runs > 0 && j.runs < max(mostRuns, 2*d.config.Samples) && task.Need >= registry.Unproven && d.wants(registry.Urgent)
	if !goesOn && (j.runs > 0 || !d.wants(task.Need)) {
		return registry.Task{}
	}
	return task
}

// The checks of settled shapes leave half of the budget, and the first ones after a promotion a tenth.
// Those of loans leave three quarters, which the tenants that are yet to call need to time their originals.
const settledYield, youngYield, borrowedYield = 0.85, 2.7, 0.35

func (d *Dispatcher) rateComparison(j *job, c credit) rating {
	task := d.taskOf(j)
	if task.Need == registry.NoNeed {
		return rating{}
	}
	m, cost := d.methodFor(j, task)
	if m == impossible {
		if task.Need >= registry.Unproven && j.runs == 0 && !j.rewritten {
			j.shape.NoteStuck("the original outlasts shadow.timeout, and its answer to the client could not be recorded")
			d.options.Telemetry.ShadowDropped(dropTooSlow)
		}
		return rating{}
	}
	r := rating{need: task.Need, worth: task.Worth, cost: cost, yield: settledYield}
	switch {
	case task.Need >= registry.Unproven:
		r.yield = float64(d.fleetWorth(j.shape, task.Worth)) / float64(max(cost, 1)) / float64(task.Rounds)
	case task.Young:
		r.yield = youngYield
	case task.Borrowed:
		r.yield = borrowedYield
	}
	if task.Need < registry.First {
		r.due = c.due(c.needs(cost, r.yield))
	}
	j.shape.NoteDue(r.due)
	return r
}
