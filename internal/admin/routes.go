package admin

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
)

//go:embed page
var pageFiles embed.FS

// API returns the routes under /api/ for a caller in the same process, who needs no token.
func API(options Options) http.Handler { return (&Server{options: options}).api() }

func (s *Server) api() http.Handler {
	api := http.NewServeMux()
	api.HandleFunc("GET /api/status", s.status)
	api.HandleFunc("GET /api/traffic", s.traffic)
	api.HandleFunc("GET /api/queries", s.queries)
	api.HandleFunc("GET /api/queries/{digest}", s.query)
	api.HandleFunc("POST /api/queries/{digest}/pin", s.controlled(s.controlShape("pin", Controls.Pin)))
	api.HandleFunc("POST /api/queries/{digest}/block", s.controlled(s.controlShape("block", Controls.Block)))
	api.HandleFunc("POST /api/queries/{digest}/reset", s.controlled(s.controlShape("reset", Controls.Reset)))
	api.HandleFunc("POST /api/queries/{digest}/prove", s.controlled(s.controlShape("prove", Controls.Prove)))
	api.HandleFunc("GET /api/queries/{digest}/proposals", s.proposals)
	api.HandleFunc("POST /api/queries/{digest}/proposals", s.controlled(s.propose))
	api.HandleFunc("DELETE /api/queries/{digest}/proposals/{id}", s.controlled(s.withdrawProposal))
	api.HandleFunc("GET /api/fleet", s.fleet)
	api.HandleFunc("GET /api/advice", s.advice)
	api.HandleFunc("GET /api/mode", s.mode)
	api.HandleFunc("PUT /api/mode", s.controlled(s.setMode))
	api.HandleFunc("GET /api/rules", s.controlled(s.rules))
	api.HandleFunc("PUT /api/rules/{name}", s.controlled(s.setRule))
	api.HandleFunc("POST /api/explain", s.explain)
	return api
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/api/", s.guard.protect(s.api()))
	mux.HandleFunc("GET /healthz", s.health)
	mux.HandleFunc("GET /readyz", s.readiness)
	mux.Handle("GET /metrics", s.options.Telemetry.Handler())
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { servePageFile(w, r, "index.html") })
	mux.HandleFunc("GET /page/{file}", func(w http.ResponseWriter, r *http.Request) { servePageFile(w, r, r.PathValue("file")) })
	mux.HandleFunc("GET /manual/{file...}", serveManual)
	return withSafeHeaders(mux)
}

// contentTypes are fixed here, because the host's own table may give a
// script a type that browsers refuse to run.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".png":  "image/png",
	".svg":  "image/svg+xml",
}

func servePageFile(w http.ResponseWriter, r *http.Request, name string) {
	content, err := fs.ReadFile(pageFiles, "page/"+name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	_, _ = w.Write(content)
}
