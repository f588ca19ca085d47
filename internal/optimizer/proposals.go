package optimizer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/planwright/planwright/cost"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/proposal"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/bind"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/schema/verify"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
)

// proposing is the work on the operator's proposals for one miss. It needs no
// model of the statement, so it goes on where the binder has declined.
type proposing struct {
	*planning
	literals *query.Literals
	// kinds and fixed are the Form of the call, over all proposals that fit it.
	kinds, fixed string
}

// addProposals gives the decision a plan for each proposal that fits the call.
func (p *planning) addProposals() {
	d := p.decision
	if p.conn == nil || !slices.ContainsFunc(p.known.Recipes, (*recipe.Recipe).IsProposal) {
		return
	}
	w, before := &proposing{planning: p}, len(d.Plans)
	if p.original != nil {
		w.literals = p.original.Literals
	} else {
		w.literals = query.NewLiterals(p.request.shape.Values)
	}
	if d.state = p.state; d.Lapsed == nil {
		d.Lapsed = map[string]string{}
	}
	for _, known := range p.known.Recipes {
		if !known.IsProposal() || p.fault != nil || d.Reason == OriginalFails {
			continue
		}
		if err := w.add(known); err != nil {
			d.Lapsed[known.ID()] = err.Error()
		}
	}
	if d.program = w.literals.Program(); len(d.Plans) > before {
		// Each scope gets a band of its own, or their calls would keep voiding each other's evidence.
		d.Offer = p.offer(p.band + "/" + w.scope(w.kinds, w.fixed, nil))
	}
}

func (w *proposing) add(known *recipe.Recipe) error {
	d, r := w.decision, w.request
	fitted, err := w.fit(known.Proposal)
	if err != nil {
		return err
	}
	reliance := verify.Reliance{Server: w.Server()}
	if err := w.resolve(fitted.Original, "", &reliance, 0); err != nil {
		return err
	}
	if w.original == nil {
		w.bound = slices.Clone(reliance.Tables)
	}
	if err := w.resolve(fitted.Proposed, "", &reliance, 0); err != nil {
		return err
	}
	// Only the evidence speaks for the text, so the original is prepared at each use for its grants.
	plan := &Plan{decision: d, template: fitted.Template, check: verify.New(reliance, w.state, w.provider), dropsReference: true}
	if err := w.vet(plan, fitted); err != nil {
		return err
	}
	for _, table := range reliance.Tables {
		if !slices.Contains(d.Tables, table) {
			d.Tables = append(slices.Clip(d.Tables), table)
		}
	}
	d.OpaqueView = false // Each view has been read for side effects.
	d.Limited = r.isLimited()
	shown := d.description(cost.Report{})
	shown.Proposed, shown.Rewritten = true, sqltext.RedactRewritten(fitted.Template.Fill(nil, r.shape.Values), r.dialect)
	if known.Proposal.Hints != "" {
		shown.Hints = []string{known.Proposal.Hints}
	}
	kinds, fixed := fitted.Form()
	w.kinds, w.fixed = kinds, w.fixed+fixed
	plan.Candidate = recipe.Candidate{
		ID: known.ID(), Recipe: known, Description: shown, Scope: w.scope(kinds, fixed, reliance.Tables), Constant: !fitted.Varies(),
	}
	d.Plans = append(d.Plans, plan)
	return nil
}

// fit makes the text, and keeps the decision to the calls for which it is the same in all but its holes.
func (w *proposing) fit(proposed *proposal.Proposal) (*proposal.Fitted, error) {
	shape := &w.request.shape
	if declined := bind.CheckSession(shape, w.state); declined != nil || w.decision.Reason == string(bind.SessionState) {
		return nil, errors.New("the session has a setting under which nothing is rewritten")
	}
	if !sqltext.IsASCII([]byte(proposed.SQL+proposed.Hints)) && w.state.ClientCharset != "utf8mb4" {
		return nil, errors.New("it is not all ASCII, and the client's character set is not utf8mb4")
	}
	if w.original != nil {
		if fault := facts.SnapshotFault(w.original); fault != "" {
			return nil, errors.New("the server's own answer depends on its plan for " + fault)
		}
	}
	fitted, err := proposed.Fit(shape, w.Server())
	if err != nil {
		return nil, err
	}
	constants := fitted.Constants()
	for _, slot := range fitted.Unused {
		key := fmt.Sprint("among the constants of ", xxhash.Sum64String(proposed.SQL), " ", slot)
		if !w.literals.Test(key, func(values sqltext.Values) bool { return constants.Index(values[slot]) >= 0 }) {
			return nil, errors.New("the last call had a value that the proposal neither uses nor spells out")
		}
	}
	for _, slot := range slices.Concat(fitted.Unused, fitted.Positions) {
		w.literals.Exact(slot)
	}
	return fitted, nil
}

// resolve adds the tables that a text reads, through its views, which must be free of side effects too.
func (w *proposing) resolve(reading *proposal.Reading, viewSchema string, reliance *verify.Reliance, depth int) error {
	const deepestView = 8
	for _, name := range reading.Tables {
		database := cmp.Or(name.Schema, viewSchema, w.state.Database)
		if reading.IsCTE(name) && w.snapshot.Table(database, name.Table) == nil {
			continue
		}
		table := w.Definition(database, name.Table)
		if table == nil {
			return fmt.Errorf("the proxy's account sees no table %s.%s", database, name.Table)
		}
		if depth == 0 && !slices.Contains(reliance.Named, table) {
			reliance.Named = append(reliance.Named, table)
		}
		if slices.Contains(reliance.Tables, table) {
			continue
		}
		if reliance.Tables = append(reliance.Tables, table); table.View == nil {
			continue
		}
		if table.View.SQL == "" || depth == deepestView {
			return fmt.Errorf("the view %s cannot be read, and may hide a side effect", table.Name)
		}
		inner, err := proposal.Read([]byte(table.View.SQL), sqltext.Dialect{}, w.Server())
		if err != nil {
			return fmt.Errorf("of the view %s, %w", table.Name, err)
		}
		if err := w.resolve(inner, table.Schema, reliance, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// vet has the server prepare both texts, as vetCandidate does.
func (w *proposing) vet(plan *Plan, fitted *proposal.Fitted) error {
	if err := verifyOn(w.conn, plan.check); err != nil && !isVerdict(err) {
		w.fault = err
		return err
	}
	w.request.values = append(w.request.values[:0], w.literals.Peek()...)
	if w.Server().Has(engine.GatewayPlans) {
		if objection := w.vetThroughGateway(plan); objection != "" {
			return errors.New(objection)
		}
	}
	if objection := cmp.Or(w.checkMarkers(), w.describeOriginal()); objection != "" {
		return errors.New(w.decision.Detail)
	}
	columns, objection := w.describeRewritten(plan.template)
	switch {
	case objection != "":
		w.decision.expireIn(retryRewrite)
	case w.original != nil:
		objection = w.settleColumns(w.original, columns)
	default:
		objection = w.settleUnbound(fitted, columns)
	}
	if objection != "" {
		return errors.New(objection)
	}
	plan.columns.Store(columns)
	return nil
}

// vetThroughGateway rules out the forms that vtgate gets wrong, some of which crash it. That takes a model of both texts.
func (w *proposing) vetThroughGateway(plan *Plan) (objection string) {
	const unknown = "vtgate answers some forms wrongly, and the proxy cannot rule them out in "
	if w.original == nil {
		return unknown + "this shape"
	}
	if objection = w.vetOriginalThroughGateway(); objection != "" {
		return objection
	}
	var lexed sqltext.Lexed
	sql := plan.template.Fill(nil, w.request.values.AsLiterals(w.request.dialect))
	lexed.Read(sql, w.request.dialect, nil)
	proposed, declined := bind.Bind(&lexed, w.state, w.planning)
	if declined != nil {
		return unknown + "this text (" + string(declined.Reason) + ")"
	}
	routes, objection := w.soundPlanOf(proposed, sql)
	plan.textOnly = w.garbles(routes)
	return objection
}

// settleUnbound is settleColumns without a model. Any value in a select list
// may then name a column or size it.
func (w *proposing) settleUnbound(fitted *proposal.Fitted, columns *vetted) (objection string) {
	for _, slot := range fitted.Items {
		if !w.literals.IsBound(slot) {
			w.literals.Exact(slot)
		}
	}
	if slices.ContainsFunc(fitted.Items, w.literals.IsBound) {
		return ""
	}
	objection = w.learnExecuted(w.previewColumns)
	for _, column := range w.executed.columns {
		columns.Executed = append(columns.Executed, &session.Executed{Column: column})
	}
	return objection
}

// scope hashes all that could make a text right for one call and wrong for
// another, apart from the values and the rows.
func (w *proposing) scope(kinds, fixed string, tables []*schema.Table) string {
	settings := *w.state
	settings.Server = "" // Evidence carries over a failover.
	settings.Account, settings.Roles, settings.Isolation, settings.Visibility = "", "", "", 0
	text := fmt.Appendf(nil, "%q %q %#v", kinds, fixed, settings)
	for _, table := range tables {
		text = fmt.Append(text, " ", table.Definition)
	}
	return fmt.Sprintf("%016x", xxhash.Sum64(text))
}
