package cardinality

import (
	"math"
	"slices"

	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/explain"
	"github.com/planwright/planwright/internal/query"
)

// SetOp is an estimated set operation.
type SetOp struct {
	*query.SetOp
	Branches []*Query
	// Read is the rows of all branches, Rows those that the operator keeps, and
	// Wanted the most that are read of them.
	Read, Rows, Wanted float64
	// Probed says that it only tests for one key.
	Probed bool
}

func (p *pass) setOp(set *query.SetOp, req joingraph.Request) *Query {
	offset := p.count(set.Offset, 0)
	limit := p.count(set.Limit, math.Inf(1))
	wanted := min(req.Wanted, limit) + offset
	streams := set.Operator == query.UnionAll && len(set.OrderBy) == 0
	branchRequest := req
	if stops := streams && !p.can.PadsTempRows || req.Probe != nil; stops {
		branchRequest.Wanted = wanted
	} else {
		branchRequest.Wanted = math.Inf(1)
	}
	op := &SetOp{SetOp: set, Wanted: wanted, Probed: req.Probe != nil}
	r := &Query{SetOp: op}
	for i, branch := range set.Branches {
		branchRequest.Hidden = req.Hidden || p.can.ExplainIgnoresBranchLimit && req.Role == explain.TopLevel && branch.Ending().Limit != nil
		b := p.query(branch, branchRequest)
		op.Branches, op.Read = append(op.Branches, b), op.Read+b.Rows
		if i == 0 {
			r.Rows, r.Distinct, r.Doubt, r.Columns, r.FirstRow, r.Shown = b.Rows, b.Distinct, b.Doubt, b.Columns, b.FirstRow, b.Shown
		} else {
			r.combine(set.Operator, b)
		}
	}
	if !op.Probed && set.Operator != query.UnionAll {
		r.Rows = min(r.Rows, r.Distinct)
	}
	op.Rows = r.Rows
	r.cut(offset, wanted)
	return r
}

// combine adds a branch. Branches are taken to draw on the same values.
func (r *Query) combine(operator query.SetOperator, b *Query) {
	switch operator {
	case query.Intersect, query.IntersectAll:
		r.Rows, r.Distinct = min(r.Rows, b.Rows), min(r.Distinct, b.Distinct)
		return
	case query.Except, query.ExceptAll:
		return
	}
	if b.Rows > r.Rows {
		r.Doubt = b.Doubt
	}
	domain := 1.0
	for i := range r.Columns {
		c, other := &r.Columns[i], &b.Columns[i]
		if c.Stats == nil && other.Stats == nil && c.Domain < FewRows {
			c.Domain += other.Domain
		}
		c.Domain = max(c.Domain, other.Domain)
		c.Distinct = min(c.Distinct+other.Distinct, max(c.Domain*c.KeyShare, c.Distinct, other.Distinct))
		c.Unique, c.Origin, c.Constant = false, nil, c.Constant && other.Constant && c.Stats != nil
		c.Size = joingraph.Size{
			Actual: max(c.Size.Actual, other.Size.Actual), Padded: max(c.Size.Padded, other.Size.Padded),
			Text: c.Size.Text, Blob: c.Size.Blob || other.Size.Blob,
		}
		c.Applied = slices.DeleteFunc(slices.Clone(c.Applied), func(key string) bool { return !slices.Contains(other.Applied, key) })
		domain *= c.Distinct
	}
	r.Rows, r.Distinct = r.Rows+b.Rows, min(r.Distinct+b.Distinct, domain)
}
