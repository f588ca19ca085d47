package dispatch

import (
	"testing"

	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

func primaryKeyHint() *recipe.Recipe {
	return &recipe.Recipe{Source: recipe.FromSearch, Hints: hint.Set{
		{Kind: hint.ForceIndex, Tables: []hint.Table{{Alias: "a"}}, Indexes: []string{"PRIMARY"}},
	}}
}

func TestAnAddedRecipeReachesAShapeWhoseDecisionIsCached(t *testing.T) {
	const plain = "SELECT COUNT(*) n FROM t a WHERE a.g > 1"
	added := primaryKeyHint()
	each(t, func(t *testing.T, db *testdb.DB) {
		r := newRig(t, db, eager("auto"), unforced)
		r.ask(plain)
		r.ask(plain)
		if got := r.shape(plain); got.State != registry.Untouched {
			t.Fatalf("got %+v", got)
		}
		shape := r.registry.Find(r.shape(plain).Digest)
		must(t, shape.Add(added, nil))
		r.ask(plain)
		if got := r.shape(plain); got.Match == 0 || got.RewrittenCalls > 0 {
			t.Fatalf("the recipe must be compared before it is sent, got %+v", got)
		}
		must(t, r.Pin(shape.Digest()))
		if !r.rewrites(plain) {
			t.Error("the pinned recipe was not sent")
		}
		if !shape.Withdraw(added.ID()) || r.rewrites(plain) {
			t.Error("the recipe was sent after it was withdrawn")
		}
	})
}

func TestHintsAloneAreDroppedTooOnceFoundRowsFollowsALimit(t *testing.T) {
	const paged = "SELECT a.id FROM t a WHERE a.g > 1 ORDER BY a.id LIMIT 2"
	each(t, func(t *testing.T, db *testdb.DB) {
		r := newRig(t, db, eager("auto"), unforced)
		r.ask(paged)
		shape := r.registry.Find(r.shape(paged).Digest)
		must(t, shape.Add(primaryKeyHint(), nil))
		r.ask(paged)
		must(t, r.Pin(shape.Digest()))
		if !r.rewrites(paged) {
			t.Fatalf("the pinned recipe was not sent: %+v", r.shape(paged))
		}
		if r.ask("SELECT FOUND_ROWS()"); r.rewrites(paged) {
			t.Error("the server goes on running both texts for each call")
		}
	})
}
