package dispatch

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/proposal"
	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
)

// Propose makes the operator's text, or hints, a candidate for a shape, and returns its ID.
func (d *Dispatcher) Propose(ctx context.Context, digest, sql, hints string) (id string, err error) {
	shape, snapshot := d.registry.Find(digest), d.provider.Snapshot()
	switch {
	case shape == nil:
		return "", fmt.Errorf("shape %q: %w", digest, registry.ErrNotFound)
	case snapshot == nil:
		return "", errors.New("the catalog has not been read yet; try again")
	}
	proposed, err := proposal.New(shape.Text(), sql, hints, snapshot.Server())
	if err != nil {
		return "", err
	}
	example := proposal.Example(shape.Text())
	fitted, err := proposed.Fit(example, snapshot.Server())
	if err != nil {
		return "", err
	}
	text := fitted.Template.Fill(nil, example.Values)
	if err := d.tryProposal(ctx, shape.Database(), example, fitted.Template); err != nil {
		return "", err
	}
	return d.registry.Propose(digest, proposed, &recipe.Description{Proposed: true, Rewritten: sqltext.RedactRewritten(text, example.Dialect)})
}

var (
	sortKeys  = regexp.MustCompile(`(?is)\bBY\b.*?(\bLIMIT\b|$)`)
	markerKey = regexp.MustCompile(`(?i)(\bBY|,)[\s(]*\?`)
)

// sortsByMarker reports whether a marker may stand alone in ORDER BY or GROUP BY.
func sortsByMarker(sql []byte) bool {
	return slices.ContainsFunc(sortKeys.FindAll(sql, -1), markerKey.Match)
}

// tryProposal has the server prepare both texts with a marker for each value,
// so that a slip is named at once. Types depend on the values, and some shapes
// take no markers, so each call's decision vets the texts again.
func (d *Dispatcher) tryProposal(ctx context.Context, database string, example *sqltext.Lexed, proposed *sqltext.Template) error {
	conn, err := account.Dial(ctx, d.options.Login, database)
	if err != nil {
		return fmt.Errorf("the proposal could not be checked: %w", err)
	}
	defer conn.Quit()
	if d.provider.Snapshot().Server().Has(engine.OmitsSortMarker) && (sortsByMarker(example.SQL) || sortsByMarker(proposed.Fill(nil, example.Values))) {
		return nil
	}
	var want, got []session.Column
	var originalErr error
	var usual, warnings []warning
	err = conn.Guard(ctx, func() (err error) {
		want, originalErr = conn.Describe(example.SQL)
		if _, refused := errors.AsType[*session.ServerError](originalErr); originalErr != nil && !refused {
			return originalErr
		}
		if usual, err = lastWarnings(conn); err != nil {
			return err
		}
		if got, err = conn.Describe(proposed.Fill(nil, example.Values)); err != nil {
			return err
		}
		warnings, err = proposalWarnings(conn, example, proposed)
		return err
	})
	refusal, refused := errors.AsType[*session.ServerError](err)
	switch {
	case refused && (originalErr == nil || engine.IsUnknownName(refusal.Code) || engine.IsDenial(refusal.Code)):
		return fmt.Errorf("the server refuses the proposal on the proxy's account: %w", err)
	case err != nil && !refused:
		return fmt.Errorf("the proposal could not be checked: %w", err)
	case err != nil || originalErr != nil:
		return nil
	case len(want) != len(got):
		return fmt.Errorf("the proposal has another number of columns than the shape: %d for %d", len(got), len(want))
	}
	for _, w := range warnings {
		if !slices.Contains(usual, w) {
			return fmt.Errorf("the server warns of the proposal, and clients would see that: %s (%s)", w.message, w.code)
		}
	}
	// The shape's text has lost the spacing and the literals that an expression is named after.
	for i, column := range want {
		if got[i].Name != column.Name && !strings.ContainsAny(column.Name, "? ") {
			return fmt.Errorf("column %d of the proposal is named %q, and the shape's %q; add an alias", i+1, got[i].Name, column.Name)
		}
	}
	return nil
}

type warning struct{ code, message string }

func lastWarnings(conn *account.Conn) (warnings []warning, err error) {
	rows, err := conn.Query([]byte("SHOW WARNINGS"))
	if err != nil {
		return nil, err
	}
	for _, row := range rows.Values {
		if row[0] == "Warning" {
			warnings = append(warnings, warning{row[1], row[2]})
		}
	}
	return warnings, nil
}

var joinOrderHint = regexp.MustCompile(`(?i)\bJOIN_(ORDER|PREFIX|SUFFIX)\s*\(`)

// proposalWarnings returns those of a text that has just been prepared. MySQL
// looks at a join order only when it plans, which takes values, so these are made up.
func proposalWarnings(conn *account.Conn, example *sqltext.Lexed, proposed *sqltext.Template) ([]warning, error) {
	const conflictingHint, unresolvedName = "3126", "3128"
	text := proposed.Fill([]byte("EXPLAIN "), slices.Repeat(sqltext.Values{{Raw: []byte("1")}}, len(example.Values)))
	warnings, err := lastWarnings(conn)
	if err != nil || !joinOrderHint.Match(text) {
		return warnings, err
	}
	_, _ = conn.Query(text) // The server may refuse a made-up value, and a fault of the connection shows next.
	planned, err := lastWarnings(conn)
	return append(warnings, slices.DeleteFunc(planned, func(w warning) bool { return w.code != conflictingHint && w.code != unresolvedName })...), err
}

// WithdrawProposal takes a proposal back.
func (d *Dispatcher) WithdrawProposal(digest, id string) error {
	return d.registry.WithdrawProposal(digest, id)
}
