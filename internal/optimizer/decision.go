package optimizer

import (
	"bytes"
	"slices"
	"sync/atomic"
	"time"

	"github.com/planwright/planwright/cost"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/schema/verify"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/stats"
)

// The reasons for leaving a statement alone, besides those of package bind.
const (
	NoRewrite       = "no_rewrite"
	NotPlanned      = "not_planned_yet"
	NoCatalog       = "no_catalog"
	UnknownServer   = "unknown_server"
	OtherServer     = "other_server"
	TooLong         = "too_long"
	TooManyVariants = "too_many_variants"
	ConnectionFault = "connection_fault"
	InternalError   = "internal_error"
	OriginalFails   = "original_fails"
	RewriteRejected = "rewrite_rejected"
	TemporaryTable  = "temporary_table"
	SetAside        = "set_aside"
	OpaqueView      = "opaque_view"
	// After DefinitionChanged the catalog has been refreshed, and the caller may decide again.
	DefinitionChanged = "definition_changed"
	Unverified        = "unverified"
)

// The decisions that belong to no shape. Their Text is empty.
var (
	noCatalog       = refusal(NoCatalog, "the catalog has not been read", true)
	unknownServer   = refusal(UnknownServer, "the server is neither MySQL nor MariaDB", true)
	tooLong         = refusal(TooLong, "the statement is longer than optimizer.max_length", true)
	tooManyVariants = refusal(TooManyVariants, "too many of its literals need a plan of their own", false)
	notASelect      = refusal("not_a_select", "it is not a SELECT, or is more than one statement", true)
	notPlanned      = refusal(NotPlanned, "others are being planned", false)
	connectionFault = refusal(ConnectionFault, "the session's state could not be read", true)
)

// OnOtherServer is the decision for a client that is not on the server that the catalog describes.
var OnOtherServer = refusal(OtherServer, "the client is on another server than the proxy's own connections", true)

func refusal(reason, detail string, declined bool) *Decision {
	return (&Decision{Reason: reason, Detail: detail, Declined: declined}).described()
}

// Decision is what to do with the calls of one shape, in one session state,
// whose literals fall in the same bands. It is immutable.
type Decision struct {
	// Digest names the shape, and is empty for a decision that belongs to none.
	Digest, Database string
	// Text is the statement without literals or comments.
	Text string
	// Plans are the vetted rewrites, best first. Offer has a candidate for each.
	Plans []*Plan
	Offer recipe.Offer
	// Lapsed says, by ID, why a known recipe is not among them.
	Lapsed map[string]string
	// columnsUnseen says that the original was too slow to show the columns that it sends.
	columnsUnseen bool
	// Reason says why no plan is chosen, from a fixed set of words. Detail says
	// more, without literals. Declined says that the statement was not understood.
	Reason, Detail string
	Declined       bool
	// Refusal describes the statement as it is left alone.
	Refusal *recipe.Description
	// Tables include those under views.
	Tables []*schema.Table
	// Columns are the columns that are read, as table.column.
	Columns []string
	// AwaitsStatistics says that one of the tables has not been sampled yet.
	AwaitsStatistics bool
	// Limited says that the relay has to run the original too if FOUND_ROWS() is read after a plan.
	Limited bool
	// OpaqueView says that a view may hide a side effect or a volatile function.
	OpaqueView bool
	// Determinism says how far keys and types fix the answer. It is set if there are plans.
	Determinism facts.Determinism
	// Costs is the cost model's account of the statement if no plan is chosen.
	Costs cost.Report

	// state is nil if the decision holds in every session.
	state      *session.State
	program    query.Program
	server     engine.Server
	lookups    []lookup
	summaries  []summaryUse
	generation atomic.Uint64
	// revision is that of the known recipes that it was made with.
	revision uint64
	// expires, in Unix nanoseconds, is 0 unless the decision rests on an error.
	expires atomic.Int64
}

// lookup is what the catalog said of one name.
type lookup struct {
	schema, name string
	version
}

// version tells a table from its successors without keeping its sample alive.
// Each part is 0 while there is no such thing.
type version struct{ definition, statistics uint64 }

func versionOf(table *stats.Table) (v version) {
	if table != nil {
		if v.definition = table.Definition; table.Stats != nil {
			v.statistics = table.Stats.Version
		}
	}
	return v
}

// Plan is one rewritten text.
type Plan struct {
	recipe.Candidate
	// Costs has the hints and the join orders.
	Costs cost.Report

	decision *Decision
	template *sqltext.Template
	check    *verify.Check
	// dropsReference says that the plan needs fewer grants than the original,
	// or lacks something else that the server could refuse.
	dropsReference bool
	// textOnly says that a gateway garbles this text's rows or the original's for a prepared statement.
	textOnly bool
	columns  atomic.Pointer[vetted]
	setAside atomic.Bool
}

// Server is the one that the decision was made for.
func (d *Decision) Server() engine.Server { return d.server }

// Chosen returns the plan that the estimates justify, or nil.
func (d *Decision) Chosen() *Plan {
	if len(d.Plans) > 0 && d.Plans[0].Chosen {
		return d.Plans[0]
	}
	return nil
}

// holds reports whether the catalog still says what the decision was made from.
func (d *Decision) holds(snapshot *stats.Snapshot) bool {
	if expires := d.expires.Load(); expires != 0 && time.Now().UnixNano() > expires {
		return false
	}
	if slices.ContainsFunc(d.summaries, summaryUse.changed) {
		return false
	}
	if len(d.lookups) == 0 || d.generation.Load() == snapshot.Generation() {
		return true
	}
	for _, l := range d.lookups {
		if l.version != versionOf(snapshot.Table(l.schema, l.name)) {
			return false
		}
	}
	if d.server != snapshot.Server() {
		return false
	}
	d.generation.Store(snapshot.Generation())
	return true
}

// How long a decision that rests on an error stands. The cause, such as a
// missing grant, can go away unseen.
const (
	retryOriginal = 30 * time.Second
	retryRewrite  = 10 * time.Minute
)

func (d *Decision) expireIn(wait time.Duration) {
	d.expires.CompareAndSwap(0, time.Now().Add(wait).UnixNano())
}

// ExpireBefore ends a decision that was made before its shape's recipes
// reached that revision, and reports whether it was.
func (d *Decision) ExpireBefore(revision uint64) bool {
	outdated := d.revision < revision && d.Digest != ""
	if outdated {
		d.expires.Store(1)
	}
	return outdated
}

// SetAside stops a plan from being admitted, after it failed where the
// original might not have. The shape is planned again in some minutes.
func (p *Plan) SetAside() {
	p.setAside.Store(true)
	p.decision.expireIn(retryRewrite)
}

// Render returns the plan's text for the request that its decision was last
// found for, and what the markers in it are bound to. Both are valid until the
// request is used again. The client's comments come before or after the text.
func (p *Plan) Render(r *Request) (sql []byte, params []sqltext.Param) {
	r.text = r.text[:0]
	comments, end := r.shape.Comments, 0
	for len(comments) > 0 && len(bytes.TrimSpace(r.sql[end:comments[0].Start])) == 0 {
		r.text = appendComment(r.text, comments[0].Of(r.sql))
		end, comments = comments[0].End, comments[1:]
	}
	r.text = p.template.Fill(r.text, r.values)
	for _, comment := range comments {
		r.text = bytes.TrimRight(appendComment(append(r.text, ' '), comment.Of(r.sql)), " ")
	}
	if len(r.params) == 0 {
		return r.text, nil
	}
	r.mapped = p.template.Params(r.mapped[:0], r.values, len(r.shape.Values))
	return r.text, r.mapped
}

func appendComment(text, comment []byte) []byte {
	if comment[0] == '/' {
		return append(append(text, comment...), ' ')
	}
	return append(append(text, comment...), '\n')
}

// size estimates the bytes that a decision holds on to.
func (d *Decision) size() int64 {
	const fixed, perStep, perColumn, perPlan, perBlock = 1024, 160, 200, 512, 1024
	size := fixed + 2*len(d.Text) + perStep*d.program.Len() + perBlock*len(d.Costs.Blocks)
	for _, column := range d.Columns {
		size += len(column) + 24
	}
	for name, fact := range d.Offer.Facts {
		size += len(name) + len(fact) + 64
	}
	for _, plan := range d.Plans {
		size += perPlan + len(plan.Description.Rewritten) + plan.template.Size() + perBlock*len(plan.Costs.Blocks)
		for _, step := range plan.Description.Steps {
			size += perStep + len(step.After)
		}
		if columns := plan.columns.Load(); columns != nil {
			size += 2 * perColumn * len(columns.Original)
		}
	}
	return int64(size)
}
