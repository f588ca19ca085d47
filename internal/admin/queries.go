package admin

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/planwright/planwright/internal/registry"
)

// sortKeys give the figure that a list is sorted by, largest first.
var sortKeys = map[string]func(*registry.Summary) float64{
	"time":      func(s *registry.Summary) float64 { return s.Seconds },
	"calls":     func(s *registry.Summary) float64 { return float64(s.Calls) },
	"mean":      func(s *registry.Summary) float64 { return s.Seconds / float64(max(s.Calls, 1)) },
	"saved":     func(s *registry.Summary) float64 { return s.SavedSeconds },
	"potential": func(s *registry.Summary) float64 { return s.PotentialSeconds },
	"speedup":   func(s *registry.Summary) float64 { return s.Speedup },
	"mismatch":  func(s *registry.Summary) float64 { return float64(s.Mismatch) },
}

// selection is what the parameters of /api/queries ask for.
type selection struct {
	words           []string
	states          []registry.State
	outcomes, inUse []string
	key             func(*registry.Summary) float64
	ascending       bool
	offset, limit   int
	// database and family are empty for all.
	database, family string
	fold             bool
}

func parseSelection(query url.Values) (sel selection, err error) {
	sel.words = strings.Fields(strings.ToLower(strings.ReplaceAll(query.Get("search"), "`", "")))
	if sel.key = sortKeys[cmp.Or(query.Get("sort"), "time")]; sel.key == nil {
		return sel, fmt.Errorf("sort must be one of %v", slices.Sorted(maps.Keys(sortKeys)))
	}
	sel.database, sel.family = query.Get("database"), query.Get("family")
	if sel.fold = query.Get("fold") == "databases"; !sel.fold && query.Get("fold") != "" {
		return sel, fmt.Errorf("fold must be databases, not %q", query.Get("fold"))
	}
	order := query.Get("order")
	if sel.ascending = order == "asc"; !sel.ascending && order != "desc" && order != "" {
		return sel, fmt.Errorf("order must be asc or desc, not %q", order)
	}
	if sel.states, err = choices(query, "state", registry.States()); err != nil {
		return sel, err
	}
	if sel.outcomes, err = choices(query, "outcome", outcomeNames()); err != nil {
		return sel, err
	}
	if sel.inUse, err = choices(query, "in_use", []string{"true", "false"}); err != nil {
		return sel, err
	}
	if sel.offset, err = count(query, "offset"); err != nil {
		return sel, err
	}
	sel.limit, err = count(query, "limit")
	return sel, err
}

func outcomeNames() (names []string) {
	for outcome := range registry.Outcomes {
		names = append(names, outcome.String())
	}
	return names
}

// choices reads a list with commas. An empty one stands for all that is allowed.
func choices[Name ~string](query url.Values, key string, allowed []Name) (chosen []Name, err error) {
	if query.Get(key) == "" {
		return allowed, nil
	}
	for name := range strings.SplitSeq(query.Get(key), ",") {
		if !slices.Contains(allowed, Name(name)) {
			return nil, fmt.Errorf("%s must be among %v, not %q", key, allowed, name)
		}
		chosen = append(chosen, Name(name))
	}
	return chosen, nil
}

func count(query url.Values, name string) (int, error) {
	n, err := strconv.Atoi(cmp.Or(query.Get(name), "0"))
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%s must be a whole number from 0 up, not %q", name, query.Get(name))
	}
	return n, nil
}

func (sel selection) matches(s *registry.Summary) bool {
	if !slices.Contains(sel.states, s.State) || !slices.Contains(sel.outcomes, s.Outcome) || !slices.Contains(sel.inUse, strconv.FormatBool(s.InUse)) {
		return false
	}
	if cmp.Or(sel.database, s.Database) != s.Database || cmp.Or(sel.family, s.Family) != s.Family {
		return false
	}
	if len(sel.words) == 0 {
		return true
	}
	searched := strings.ToLower(strings.Join(slices.Concat([]string{s.Digest, s.Database, s.Text, s.Reason, s.Obstacle}, s.Rules, s.Hints, s.Tables), " "))
	searched = strings.ReplaceAll(searched, "`", "")
	// A text need not name its own database.
	own := strings.ToLower(s.Database) + "."
	return !slices.ContainsFunc(sel.words, func(word string) bool { return !strings.Contains(searched, strings.TrimPrefix(word, own)) })
}

// apply returns the page that was asked for, and how many shapes matched.
func (sel selection) apply(all []registry.Summary) (page []shapeLine, total int) {
	matching := make([]*registry.Summary, 0, len(all))
	for i := range all {
		if sel.matches(&all[i]) {
			matching = append(matching, &all[i])
		}
	}
	lines := sel.linesOf(matching)
	slices.SortFunc(lines, func(a, b shapeLine) int {
		if sel.ascending {
			a, b = b, a
		}
		return cmp.Or(cmp.Compare(sel.key(b.Summary), sel.key(a.Summary)), cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(a.Digest, b.Digest))
	})
	page = lines[min(sel.offset, len(lines)):]
	if sel.limit > 0 {
		page = page[:min(sel.limit, len(page))]
	}
	return page, len(lines)
}

func (sel selection) linesOf(matching []*registry.Summary) []shapeLine {
	lines := make([]shapeLine, 0, len(matching))
	if sel.fold {
		for _, folded := range registry.Fold(matching) {
			lines = append(lines, shapeLine{Summary: &folded.Summary, Databases: folded.Databases, States: folded.States})
		}
		return lines
	}
	for _, summary := range matching {
		lines = append(lines, shapeLine{Summary: summary})
	}
	return lines
}

func (s *Server) queries(w http.ResponseWriter, r *http.Request) {
	sel, err := parseSelection(r.URL.Query())
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	page, total := sel.apply(s.options.Registry.Summaries())
	w.Header().Set("X-Total-Count", strconv.Itoa(total))
	for i := range page {
		page[i].Unhelped = causeOf(page[i].Summary)
	}
	respond(w, http.StatusOK, page)
}

func (s *Server) query(w http.ResponseWriter, r *http.Request) {
	if shape := s.findShape(w, r); shape != nil {
		detail := shape.Detail()
		respond(w, http.StatusOK, shapeDetail{detail, causeOf(&detail.Summary)})
	}
}

// findShape returns the shape that a route names, or refuses the request and returns nil.
func (s *Server) findShape(w http.ResponseWriter, r *http.Request) *registry.Shape {
	shape := s.options.Registry.Find(r.PathValue("digest"))
	if shape == nil {
		refuse(w, http.StatusNotFound, fmt.Sprintf("no shape has the digest %q", r.PathValue("digest")))
	}
	return shape
}
