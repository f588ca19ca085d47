package telemetry

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/shadow"
)

type statementJob struct {
	ended
	parent, own trace.SpanContext
}

// attributes collects a span's attributes, leaving out the empty ones.
type attributes []attribute.KeyValue

func (a *attributes) add(more ...attribute.KeyValue) { *a = append(*a, more...) }

func (a *attributes) text(key, value string) {
	if value != "" {
		a.add(attribute.String(key, clip(value)))
	}
}

func (a *attributes) texts(key string, values []string) {
	if len(values) > 0 {
		a.add(attribute.StringSlice(key, clipAll(values)))
	}
}

func (a *attributes) number(key string, value float64) {
	if value != 0 {
		a.add(attribute.Float64(key, value))
	}
}

func (t *tracer) database(name string) attributes {
	if t.flavor == "" {
		t.flavor = t.telemetry.options.Readings().Flavor
	}
	a := make(attributes, 0, 16)
	a.text("db.system.name", cmp.Or(t.flavor, "mysql"))
	a.text("db.namespace", name)
	return a
}

func (t *tracer) emitStatement(job *statementJob) {
	sent := job.at.Add(-job.Backend)
	start := sent.Add(-job.Planning)
	operation, text := job.operation(), job.text(t.literals)
	a := t.database(job.Database)
	name := cmp.Or(querySummary(operation, job.Plan), t.flavor, "mysql")
	a.text("db.query.text", text)
	a.text("db.operation.name", operation)
	a.text("db.query.summary", querySummary(operation, job.Plan))
	a.add(job.attributes()...)

	ctx := trace.ContextWithSpanContext(context.Background(), job.parent)
	_, span := t.spans.Start(context.WithValue(ctx, presetKey{}, job.own), name,
		trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(start), trace.WithAttributes(a...))
	ctx = trace.ContextWithSpan(ctx, span)
	if job.Cache != NoLookup || job.Plan != nil {
		t.emitPlanning(ctx, job, start, sent)
	}
	t.emitBackend(ctx, job, text, sent)
	markError(span, job.ErrorCode)
	span.End(trace.WithTimestamp(job.at))
}

func (job *statementJob) attributes() attributes {
	var a attributes
	a.add(
		attribute.Int64("db.response.returned_rows", int64(job.Rows)),
		attribute.Bool("planwright.prepared", job.Prepared),
	)
	a.text("planwright.outcome", job.Outcome.String())
	a.text("planwright.reason", job.Reason)
	if job.Shape != nil {
		a.text("planwright.digest", job.Shape.Digest())
	}
	if job.Cache != NoLookup {
		a.text("planwright.cache", job.Cache.String())
	}
	if job.FallbackCode != 0 {
		a.text("planwright.fallback.status_code", strconv.Itoa(int(job.FallbackCode)))
	}
	if job.Plan != nil {
		a.texts("planwright.rules", job.Plan.Rules)
		a.texts("planwright.tables", job.Plan.Tables)
	}
	return a
}

// querySummary is the operation and the first few tables, as the conventions ask.
func querySummary(operation string, plan *recipe.Description) string {
	const maxTables = 3
	if operation == "" || plan == nil {
		return operation
	}
	return clip(strings.Join(slices.Concat([]string{operation}, plan.Tables[:min(len(plan.Tables), maxTables)]), " "))
}

// markError records the code alone, since a server's message quotes values.
func markError(span trace.Span, errorCode uint16) {
	if errorCode == 0 {
		return
	}
	code := strconv.Itoa(int(errorCode))
	span.SetAttributes(attribute.String("db.response.status_code", code), attribute.String("error.type", code))
	span.SetStatus(codes.Error, "error "+code)
}

func (t *tracer) emitPlanning(ctx context.Context, job *statementJob, start, end time.Time) {
	var a attributes
	a.text("planwright.cache", job.Cache.String())
	plan := cmp.Or(job.Plan, &recipe.Description{})
	a.texts("planwright.rules", plan.Rules)
	a.texts("planwright.hints", plan.Hints)
	a.texts("planwright.columns", plan.Columns)
	a.text("planwright.declined", plan.Declined)
	a.number("planwright.estimated_speedup", plan.EstimatedSpeedup)
	_, span := t.spans.Start(ctx, "plan", trace.WithTimestamp(start), trace.WithAttributes(a...))
	for _, step := range plan.Steps {
		span.AddEvent("planwright.rule", trace.WithTimestamp(start), trace.WithAttributes(stepAttributes(step)...))
	}
	for _, join := range plan.Joins {
		span.AddEvent("planwright.join", trace.WithTimestamp(start), trace.WithAttributes(joinAttributes(join)...))
	}
	span.End(trace.WithTimestamp(end))
}

func stepAttributes(step recipe.Firing) attributes {
	var a attributes
	a.text("planwright.rule.name", step.Rule)
	a.text("planwright.rule.detail", step.Detail)
	a.text("planwright.rule.before", step.Before)
	a.text("planwright.rule.after", step.After)
	return a
}

func joinAttributes(join recipe.Join) attributes {
	var a attributes
	a.texts("planwright.join.order", tableNames(join.Chosen))
	a.number("planwright.join.cost", join.ChosenCost)
	a.texts("planwright.join.server_order", tableNames(join.Server))
	a.number("planwright.join.server_cost", join.ServerCost)
	a.add(attribute.Bool("planwright.join.applied", join.Applied))
	a.text("planwright.join.note", join.Note)
	return a
}

func tableNames(tables []recipe.JoinTable) []string {
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = table.Table
	}
	return names
}

func (t *tracer) emitBackend(ctx context.Context, job *statementJob, text string, start time.Time) {
	a := t.database(job.Database)
	if job.Outcome == registry.Rewritten && job.Plan != nil {
		text = job.Plan.Rewritten
	}
	a.text("db.query.text", text)
	address := t.telemetry.options.Backend()
	if host, portText, err := net.SplitHostPort(address); err == nil {
		if port, err := strconv.Atoi(portText); err == nil {
			address = host
			a.add(attribute.Int("server.port", port))
		}
	}
	a.text("server.address", address)
	_, span := t.spans.Start(ctx, "backend",
		trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(start), trace.WithAttributes(a...))
	markError(span, job.ErrorCode)
	span.End(trace.WithTimestamp(job.at))
}

func (t *tracer) emitComparison(c Comparison, end time.Time) {
	shape := cmp.Or(c.Shape, &registry.Shape{})
	a := t.database(shape.Database())
	a.text("db.query.text", shape.Text())
	a.text("planwright.digest", shape.Digest())
	a.text("planwright.shadow.verdict", string(c.Verdict))
	a.text("planwright.shadow.reason", c.Reason)
	a.number("planwright.shadow.original_seconds", c.Original.Seconds())
	a.number("planwright.shadow.rewritten_seconds", c.Rewritten.Seconds())
	if c.Plan != nil {
		a.texts("planwright.rules", c.Plan.Rules)
	}
	options := []trace.SpanStartOption{trace.WithTimestamp(end.Add(-c.Elapsed)), trace.WithAttributes(a...)}
	if c.Link.span != nil {
		options = append(options, trace.WithLinks(trace.Link{SpanContext: *c.Link.span}))
	}
	_, span := t.spans.Start(context.Background(), "shadow comparison", options...)
	if c.Verdict == shadow.Mismatch {
		span.SetStatus(codes.Error, "the answers differ")
	}
	span.End(trace.WithTimestamp(end))
}
