package telemetry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"
)

// The decision log is rotated, so that it cannot fill the disk.
const (
	logMegabytes = 100
	logBackups   = 4
	logBatch     = 64 << 10
)

// decisionFormat changes when a field changes its meaning or goes away.
const decisionFormat = 1

type decisionLine struct {
	Format          int       `json:"format"`
	Time            time.Time `json:"time"`
	Digest          string    `json:"digest"`
	Database        string    `json:"database"`
	Outcome         string    `json:"outcome"`
	Reason          string    `json:"reason,omitempty"`
	Text            string    `json:"text"`
	Rewritten       string    `json:"rewritten"`
	Rules           []string  `json:"rules"`
	Hints           []string  `json:"hints,omitempty"`
	Cache           string    `json:"cache"`
	Prepared        bool      `json:"prepared"`
	PlanningSeconds float64   `json:"planning_seconds"`
	BackendSeconds  float64   `json:"backend_seconds"`
	Rows            uint64    `json:"rows"`
	ErrorCode       uint16    `json:"error_code,omitempty"`
	FallbackCode    uint16    `json:"fallback_code,omitempty"`
	TraceID         string    `json:"trace_id,omitempty"`
}

type decision struct {
	ended
	link Link
}

// decisionLog writes one JSON line per rewritten statement.
type decisionLog struct {
	literals  bool
	decisions *queue[*decision]
	lost      *atomic.Uint64
	complaint *complaint

	to      io.Writer
	close   func() error
	pending bytes.Buffer
}

// openDecisionLog returns nil if the log is off.
func openDecisionLog(t *Telemetry, config Config) (*decisionLog, error) {
	if config.DecisionLog == "" {
		return nil, nil
	}
	log := &decisionLog{
		literals: config.Literals, lost: &t.counters.lostDecisions,
		complaint: &complaint{logger: t.options.Logger, message: "the decision log cannot be written"},
		to:        t.options.Stdout, close: func() error { return nil },
	}
	if config.DecisionLog != "-" {
		file, err := openLogFile(config.DecisionLog)
		if err != nil {
			return nil, fmt.Errorf("decision_log: %w", err)
		}
		log.to, log.close = file, file.Close
	}
	log.decisions = startQueue(t.options.Logger, log.write)
	return log, nil
}

// openLogFile rotates only a regular file: a device or a link such as
// /dev/stderr must not be renamed.
func openLogFile(path string) (io.WriteCloser, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return file, nil
	}
	return &lumberjack.Logger{Filename: path, MaxSize: logMegabytes, MaxBackups: logBackups}, file.Close()
}

func (l *decisionLog) add(s *Statement, link Link) {
	if l.decisions.full() || !l.decisions.offer(&decision{ended: endedNow(s), link: link}) {
		l.lost.Add(1)
	}
}

func (l *decisionLog) write(d *decision, more bool) {
	encoder := json.NewEncoder(&l.pending)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(d.line(l.literals)); err != nil {
		l.lost.Add(1)
	}
	if !more || l.pending.Len() >= logBatch {
		l.flush()
	}
}

func (l *decisionLog) flush() {
	if l.pending.Len() == 0 {
		return
	}
	if written, err := l.to.Write(l.pending.Bytes()); err != nil {
		l.lost.Add(uint64(bytes.Count(l.pending.Bytes()[written:], []byte("\n"))))
		l.complaint.about(err)
	}
	l.pending.Reset()
}

func (d *decision) line(literals bool) decisionLine {
	line := decisionLine{
		Format: decisionFormat, Time: d.at.UTC(), Database: d.Database,
		Outcome: d.Outcome.String(), Reason: d.Reason, Text: d.text(literals), Rules: []string{},
		Cache: d.Cache.String(), Prepared: d.Prepared,
		PlanningSeconds: d.Planning.Seconds(), BackendSeconds: d.Backend.Seconds(),
		Rows: d.Rows, ErrorCode: d.ErrorCode, FallbackCode: d.FallbackCode,
	}
	if d.Shape != nil {
		line.Digest = d.Shape.Digest()
	}
	if d.Plan != nil {
		line.Rewritten, line.Rules, line.Hints = clip(d.Plan.Rewritten), clipAll(d.Plan.Rules), d.Plan.Hints
	}
	if d.link.span != nil {
		line.TraceID = d.link.span.TraceID().String()
	}
	return line
}

func (l *decisionLog) shutdown(ctx context.Context) error {
	if err := l.decisions.drain(ctx); err != nil {
		return fmt.Errorf("flushing the decision log: %w", err)
	}
	l.flush()
	if err := l.close(); err != nil && !errors.Is(err, os.ErrClosed) {
		return fmt.Errorf("closing the decision log: %w", err)
	}
	return nil
}
