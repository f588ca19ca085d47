package cost

import "slices"

func (c *choice) hintsIndex(step *path) bool { return len(c.forced(step))+len(c.ignored(step)) > 0 }

// overrules reports whether the server, in this very place, reads the step's
// table in another way that is clearly worse.
func (c *choice) overrules(step *path) bool {
	b, ours, theirs := c.block, step.Access, c.serverStep(step.Node)
	if theirs.Before.Joined() != step.Before.Joined() || theirs.Access.index == ours.index && (ours.merged == nil) == (theirs.Access.merged == nil) {
		return false
	}
	// The first table's index also decides whether the rows must be sorted.
	decidesSort := step.Before.Joined() == b.Constants && c.best.ordered != c.server.ordered && (c.best.ordered || c.tables() == 1)
	return decidesSort || theirs.Access.cost() >= ours.cost()*b.config.Margin+b.leastGainPerRun()
}

// forced lists the indexes that the server passes over, and must use. Hinting
// against its own choice would only leave it the next that tempts it.
func (c *choice) forced(step *path) []*index {
	b, a := c.block, step.Access
	if !b.config.IgnoreIndex || step.Node.Base == nil || b.Constants.Has(step.Node.Bit) || !c.overrules(step) {
		return nil
	}
	switch {
	case a.method == indexMerge:
		return a.merged
	case a.method == rangeScan || a.method == lookup || a.method == indexScan && c.best.ordered && step == b.lead(c.best):
		return []*index{a.index}
	}
	return nil
}

// ignored lists the indexes that would tempt the server away from the step's access.
func (c *choice) ignored(step *path) []*index {
	b, n, a := c.block, c.block.table(step), step.Access
	if n.Base == nil || b.Constants.Has(n.Bit) || len(c.forced(step)) > 0 {
		return nil
	}
	theirs := c.serverStep(step.Node)
	goal, _ := b.WantedOrder()
	// Denied one index, the server goes on to the next.
	deniesOne := theirs.Access.index != nil && theirs.Access.index.Def.Name != "PRIMARY" && a.index == nil && c.overrules(step)
	return slices.DeleteFunc(slices.Clone(n.indexes), func(x *index) bool {
		joins := step.Before != nil && n.lookUp(x, step.Before).joined
		switch {
		case a.method == hashJoin:
			return !joins && (!a.hinted || !x.byConstants())
		case x == a.index || slices.Contains(a.merged, x) || x.Def.Name == "PRIMARY" && a.index == nil || !b.config.IgnoreIndex:
			return true
		case x == theirs.Access.index && theirs.Before.Joined() == step.Before.Joined():
			return !c.overrules(step)
		}
		tempts := joins || x.Parts[0].Constant || len(goal) > 0 && n.givesOrder(x, goal) || deniesOne && x.filtered.narrows()
		return !a.hinted && !deniesOne || x.Covering || !tempts
	})
}
