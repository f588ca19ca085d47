package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// contentPolicy lets the page load its own files and nothing else, and has the
// browser refuse to turn any string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

func withSafeHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// guard decides who may use the API.
type guard struct {
	token string
	// openLists lets local users read the lists without the token.
	openLists bool
	origins   http.CrossOriginProtection
}

// lists are the routes that hold no literals, no definitions and no estimates
// of rows. Any other route needs the token, whoever asks.
var lists = []string{"/api/status", "/api/traffic", "/api/queries", "/api/mode", "/api/rules", "/api/fleet"}

func (g *guard) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case g.origins.Check(r) != nil:
			refuse(w, http.StatusForbidden, "a page from another origin may not use this API")
		case g.bearsToken(r) || g.isOpen(r):
			next.ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", `Bearer realm="planwright"`)
			refuse(w, http.StatusUnauthorized, "the admin token is missing or wrong; `proxy control token` prints it, to send as Authorization: Bearer TOKEN")
		}
	})
}

// isOpen checks the Host too: a page can point its own name at 127.0.0.1, and so pass for the same origin.
func (g *guard) isOpen(r *http.Request) bool {
	return g.openLists && r.Method == http.MethodGet && slices.Contains(lists, r.URL.Path) && namesLoopback(r.Host)
}

func (g *guard) bearsToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given, wanted := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(g.token))
	return subtle.ConstantTimeCompare(given[:], wanted[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

func namesLoopback(hostPort string) bool {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = strings.Trim(hostPort, "[]")
	}
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback()
	}
	return strings.EqualFold(host, "localhost")
}
