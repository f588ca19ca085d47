package admin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/sqltext"
)

// Controls are the operator's levers. An error is shown to the operator: as
// 404 if it wraps registry.ErrNotFound, 503 if registry.ErrStore, and otherwise as 400.
type Controls interface {
	SetMode(mode string) error
	Pin(digest string) error
	Block(digest string) error
	Reset(digest string) error
	Prove(digest string) error
	Propose(ctx context.Context, digest, sql, hints string) (id string, err error)
	WithdrawProposal(digest, id string) error
	Rules() []registry.Rule
	SetRule(name string, enabled bool) error
}

// controlled refuses a route that needs the controls while there are none.
func (s *Server) controlled(next http.HandlerFunc) http.HandlerFunc {
	if s.options.Controls != nil {
		return next
	}
	return func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusServiceUnavailable, "this proxy only relays, and has nothing to control")
	}
}

// done logs a control that took effect, or refuses the request and returns false.
func (s *Server) done(w http.ResponseWriter, r *http.Request, err error, what ...slog.Attr) bool {
	switch {
	case errors.Is(err, registry.ErrStore):
		refuse(w, http.StatusServiceUnavailable, err.Error())
	case errors.Is(err, registry.ErrNotFound):
		refuse(w, http.StatusNotFound, err.Error())
	case err != nil:
		refuse(w, http.StatusBadRequest, err.Error())
	default:
		s.options.Logger.LogAttrs(r.Context(), slog.LevelInfo, "operator's request", append(what, slog.String("from", r.RemoteAddr))...)
	}
	return err == nil
}

type shapeState struct {
	Digest string         `json:"digest"`
	State  registry.State `json:"state,omitempty"`
	Proof  string         `json:"proof,omitempty"`
}

func (s *Server) controlShape(action string, control func(Controls, string) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		digest, err := s.subjectOf(r, action)
		if err == nil {
			err = control(s.options.Controls, digest)
		}
		answer := shapeState{Digest: digest}
		if !s.done(w, r, err, slog.String(action, answer.Digest)) {
			return
		}
		if shape := s.options.Registry.Find(answer.Digest); shape != nil {
			summary := shape.Summary()
			answer.State, answer.Proof = summary.State, summary.Proof
		}
		respond(w, http.StatusOK, answer)
	}
}

// subjectOf returns the digest that a control is for: the route's, or that of the shape in all databases.
func (s *Server) subjectOf(r *http.Request, action string) (string, error) {
	switch databases := r.URL.Query().Get("databases"); {
	case databases == "":
		return r.PathValue("digest"), nil
	case databases != "all":
		return "", fmt.Errorf("databases must be all, not %q", databases)
	case action != "block" && action != "reset":
		return "", errors.New("only a block and a reset can cover all databases")
	}
	return s.options.Registry.Head(r.PathValue("digest"))
}

type modeBody struct {
	Mode string `json:"mode"`
}

func (s *Server) mode(w http.ResponseWriter, _ *http.Request) {
	respond(w, http.StatusOK, modeBody{Mode: s.options.Telemetry.Status().Mode})
}

func (s *Server) setMode(w http.ResponseWriter, r *http.Request) {
	body, ok := readBody[modeBody](w, r, `{"mode": "auto"}`)
	if ok && s.done(w, r, s.options.Controls.SetMode(body.Mode), slog.String("mode", body.Mode)) {
		respond(w, http.StatusOK, body)
	}
}

type ruleLine struct {
	registry.Rule
	Firings uint64 `json:"firings"`
}

func (s *Server) rules(w http.ResponseWriter, _ *http.Request) {
	firings := s.options.Telemetry.Status().Firings
	lines := []ruleLine{}
	for _, rule := range s.options.Controls.Rules() {
		lines = append(lines, ruleLine{Rule: rule, Firings: firings[rule.Name]})
	}
	respond(w, http.StatusOK, lines)
}

type ruleSwitch struct {
	Enabled *bool `json:"enabled"`
}

func (s *Server) setRule(w http.ResponseWriter, r *http.Request) {
	const example = `{"enabled": false}`
	body, ok := readBody[ruleSwitch](w, r, example)
	if !ok {
		return
	}
	if body.Enabled == nil {
		refuse(w, http.StatusBadRequest, "enabled is missing; the body must be JSON like "+example)
		return
	}
	name := r.PathValue("name")
	if s.done(w, r, s.options.Controls.SetRule(name, *body.Enabled), slog.String("rule", name), slog.Bool("enabled", *body.Enabled)) {
		respond(w, http.StatusOK, body)
	}
}

// Each explanation takes a connection to the server, so they are few and short.
const (
	maxExplains  = 2
	explainLimit = 30 * time.Second
)

type explainBody struct {
	Database string `json:"database"`
	SQL      string `json:"sql"`
}

func (s *Server) explain(w http.ResponseWriter, r *http.Request) {
	body, ok := readBody[explainBody](w, r, `{"database": "shop", "sql": "SELECT ..."}`)
	switch {
	case !ok:
		return
	case strings.TrimSpace(body.SQL) == "":
		refuse(w, http.StatusBadRequest, "sql is empty")
		return
	case s.options.Explain == nil:
		refuse(w, http.StatusServiceUnavailable, "the proxy needs its own account to explain a statement; set user")
		return
	}
	select {
	case s.explaining <- struct{}{}:
		defer func() { <-s.explaining }()
	default:
		refuse(w, http.StatusTooManyRequests, "other statements are being explained; try again")
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), explainLimit)
	defer cancel()
	plan, err := s.options.Explain(ctx, body.Database, body.SQL)
	if err != nil {
		// The error may quote the statement, so it goes to its sender alone.
		refuse(w, http.StatusUnprocessableEntity, err.Error())
		return
	}
	answer := explainAnswer{Description: plan.Encodable()}
	if shape := s.options.Registry.Find(sqltext.Digest(body.Database, []byte(body.SQL), sqltext.Dialect{})); shape != nil {
		summary := shape.Summary()
		answer.Shape = &shapeLine{Summary: &summary, Unhelped: causeOf(&summary)}
	}
	respond(w, http.StatusOK, answer)
}

// explainAnswer is a fresh plan, and what the clients of its shape get, if it has any.
type explainAnswer struct {
	*recipe.Description
	Shape *shapeLine `json:"shape,omitempty"`
}
