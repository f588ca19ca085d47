package registry

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/rewrite"
)

const exportFormat = 1

// Export is recipes on their way to another proxy. It holds no literal and no
// evidence: what was proven on one server's data is only a candidate on another's.
type Export struct {
	Format int             `json:"format"`
	Shapes []ExportedShape `json:"shapes"`
}

// ExportedShape is one shape of an Export.
type ExportedShape struct {
	Digest   string           `json:"digest"`
	Database string           `json:"database"`
	Text     string           `json:"text"`
	Recipes  []ExportedRecipe `json:"recipes"`
}

// ExportedRecipe is one recipe of an Export. Rewritten and Evidence are for people, and an import ignores them.
type ExportedRecipe struct {
	Steps     []rewrite.Step `json:"steps,omitempty"`
	Hints     hint.Set       `json:"hints,omitempty"`
	Rewritten string         `json:"rewritten"`
	Evidence  string         `json:"evidence"`
}

// Export returns the promoted recipes of the rules and the tuner, for the shapes that are not blocked.
func (r *Registry) Export() Export {
	out := Export{Format: exportFormat, Shapes: []ExportedShape{}}
	shapes, _ := r.all()
	for _, s := range shapes {
		if recipes := s.export(); len(recipes) > 0 {
			out.Shapes = append(out.Shapes, ExportedShape{s.digest, s.database, s.Text(), recipes})
		}
	}
	slices.SortFunc(out.Shapes, func(a, b ExportedShape) int { return cmp.Compare(a.Digest, b.Digest) })
	return out
}

func (s *Shape) export() (recipes []ExportedRecipe) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.record.Recipes {
		p := s.promotedAnywhere(e.ID)
		if p != nil && e.Recipe != nil && len(e.Recipe.Steps)+len(e.Recipe.Hints) > 0 && s.usable(e) && !s.blocked() {
			recipes = append(recipes, ExportedRecipe{e.Recipe.Steps, e.Recipe.Hints, e.Rewritten, p.Why})
		}
	}
	return recipes
}

// ReadExport reads and checks a whole file.
func ReadExport(input io.Reader) (Export, error) {
	var export Export
	decoder := json.NewDecoder(input)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&export)
	switch {
	case export.Format > exportFormat:
		return export, fmt.Errorf("it has format %d, and this version reads format %d", export.Format, exportFormat)
	case err != nil:
		return export, fmt.Errorf("it is not a file of recipes: %w", err)
	case export.Format != exportFormat:
		return export, errors.New("it is not a file of recipes: it has no format")
	}
	for i, shape := range export.Shapes {
		if err := shape.check(); err != nil {
			return export, fmt.Errorf("shape %d: %w", i+1, err)
		}
	}
	return export, nil
}

func (s ExportedShape) check() error {
	if digest, err := hex.DecodeString(s.Digest); err != nil || len(digest) == 0 || len(digest) > 32 {
		return fmt.Errorf("%q is no digest", s.Digest)
	}
	for _, r := range s.Recipes {
		if len(r.Steps)+len(r.Hints) == 0 {
			return errors.New("a recipe has neither steps nor hints")
		}
		for _, step := range r.Steps {
			if !slices.Contains(rewrite.Names(), step.Rule) {
				return fmt.Errorf("there is no rule %q", step.Rule)
			}
		}
	}
	return nil
}

// Import makes each recipe a candidate of its shape, and returns once that is
// stored. refused says why some were not taken.
func (r *Registry) Import(export Export) (added int, refused []string, err error) {
	if !r.Loaded() {
		return 0, nil, fmt.Errorf("%w: %s", ErrStore, r.Problem())
	}
	for _, exported := range export.Shapes {
		shape := r.Open(Identity{exported.Digest, exported.Database, exported.Text})
		for _, e := range exported.Recipes {
			if err := shape.Add(&recipe.Recipe{Source: recipe.FromSearch, Steps: e.Steps, Hints: e.Hints}, nil); err != nil {
				refused = append(refused, exported.Digest+": "+err.Error())
			} else {
				added++
			}
		}
	}
	return added, refused, r.Flush()
}
