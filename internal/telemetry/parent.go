package telemetry

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/url"

	"go.opentelemetry.io/otel/trace"

	"github.com/planwright/planwright/internal/sqltext"
)

// parent is the application's span, as a W3C traceparent names it.
type parent struct {
	trace   trace.TraceID
	span    trace.SpanID
	sampled bool
	// comment is where the traceparent was found, and where a tracestate would be.
	comment []byte
}

func (p *parent) valid() bool { return p.span.IsValid() }

// parentOf reads the query attribute, or else the last comment that holds a
// traceparent. The same words in a string do not count.
func parentOf(s *Statement) parent {
	found := parseTraceParent(s.TraceParent)
	if found.valid() || !bytes.Contains(s.SQL, []byte("traceparent")) {
		return found
	}
	scanner := sqltext.NewScanner(s.SQL, s.Dialect)
	for token := scanner.Next(); token.Kind != sqltext.End; token = scanner.Next() {
		if token.Kind != sqltext.Comment {
			continue
		}
		comment := token.Of(s.SQL)
		if candidate := parseTraceParent(commentValue(comment, "traceparent")); candidate.valid() {
			found, found.comment = candidate, comment
		}
	}
	return found
}

// commentValue returns the value of key='value' in a sqlcommenter comment.
// Some libraries leave the quotes out.
func commentValue(comment []byte, key string) []byte {
	_, rest, _ := bytes.Cut(comment, []byte(key))
	rest, found := bytes.CutPrefix(bytes.TrimLeft(rest, " "), []byte("="))
	if !found {
		return nil
	}
	rest = bytes.TrimLeft(rest, ` '"`)
	if end := bytes.IndexAny(rest, "'\", *\r\n"); end >= 0 {
		return rest[:end]
	}
	return rest
}

// parseTraceParent reads version-traceid-spanid-flags without allocating.
func parseTraceParent(text []byte) parent {
	const length = 55
	if len(text) < length || text[2] != '-' || text[35] != '-' || text[52] != '-' {
		return parent{}
	}
	var (
		p              parent
		version, flags [1]byte
	)
	if !unhex(version[:], text[:2]) || !unhex(p.trace[:], text[3:35]) || !unhex(p.span[:], text[36:52]) || !unhex(flags[:], text[53:length]) {
		return parent{}
	}
	// Only a later version may add fields.
	if version[0] == 0xff || !p.trace.IsValid() || len(text) > length && (version[0] == 0 || text[length] != '-') {
		return parent{}
	}
	p.sampled = trace.TraceFlags(flags[0]).IsSampled()
	return p
}

func unhex(dst, text []byte) bool {
	_, err := hex.Decode(dst, text)
	return err == nil
}

func (p *parent) spanContext() trace.SpanContext {
	if !p.valid() {
		return trace.SpanContext{}
	}
	config := trace.SpanContextConfig{TraceID: p.trace, SpanID: p.span, Remote: true}
	config.TraceFlags = config.TraceFlags.WithSampled(p.sampled)
	if state, err := url.PathUnescape(string(commentValue(p.comment, "tracestate"))); err == nil {
		config.TraceState, _ = trace.ParseTraceState(state) // a bad one is dropped, as W3C asks
	}
	return trace.NewSpanContext(config)
}

// sampler makes the decision of the SDK's samplers before anything is
// allocated for a span.
type sampler struct {
	ratio        float64
	ignoreParent bool
}

func (s sampler) samples(p *parent) bool {
	switch {
	case !p.valid():
		return s.samplesRoot()
	case !s.ignoreParent:
		return p.sampled
	}
	// By the trace's id as in the SDK, so that all of a trace is kept or none.
	return s.ratio >= 1 || binary.BigEndian.Uint64(p.trace[8:])>>1 < uint64(s.ratio*(1<<63))
}

func (s sampler) samplesRoot() bool { return rand.Float64() < s.ratio }

func newTraceID() (id trace.TraceID) {
	high, low := newSpanID(), newSpanID()
	copy(id[:], high[:])
	copy(id[len(high):], low[:])
	return id
}

func newSpanID() (id trace.SpanID) {
	binary.BigEndian.PutUint64(id[:], max(rand.Uint64(), 1))
	return id
}
