package registry

import (
	"testing"
	"time"

	"github.com/planwright/planwright/internal/recipe"
)

// namedOffer is offerOf with the IDs that Add gives the recipes.
func namedOffer(band string, names ...string) *recipe.Offer {
	offer := offerOf(band, names...)
	for i := range offer.Candidates {
		offer.Candidates[i].ID = offer.Candidates[i].Recipe.ID()
	}
	return offer
}

func TestARecipeThatIsFoundAgainIsNotSentWhereItLost(t *testing.T) {
	good, bad := namedOffer("rare", "a"), namedOffer("common", "a")
	shape := play(play(open(newRegistry(t), "d"), good, "H"), bad, "S")
	if err := shape.Add(good.Candidates[0].Recipe, nil); err != nil {
		t.Fatal(err)
	}
	if got := shape.Choose(bad, 0); got.Reason == "" || got.Need != Unproven || shape.Choose(good, 0).Reason != "" {
		t.Errorf("where it lost: %+v; where it won: %+v", got, shape.Choose(good, 0))
	}
}

func TestANewBandGetsTheFastestProvenRecipe(t *testing.T) {
	shape := play(play(open(newRegistry(t), "d"), offerOf("0", "planned"), "FF"), offerOf("0", "tuned", "planned"), "H")
	if got := sent(t, shape, offerOf("1", "planned", "tuned")); got != "tuned" {
		t.Errorf("got %s", got)
	}
}

func TestAnImportedRecipeGoesFirst(t *testing.T) {
	offer, shape := namedOffer("0", "planned", "other", "imported"), open(newRegistry(t), "d")
	if err := shape.Add(offer.Candidates[2].Recipe, nil); err != nil {
		t.Fatal(err)
	}
	if got := shape.Task(offer, 0, true).Contenders; len(got) != 3 || got[0] != 2 {
		t.Errorf("in a race: got %v", got)
	}
	if got := play(shape, offer, "l").Task(offer, 0, true).Contenders; len(got) != 1 || got[0] != 2 {
		t.Errorf("for a long original: got %v", got)
	}
}

func TestTheNextSearchWaitsByHowTheLastOneEnded(t *testing.T) {
	const day = 24 * time.Hour
	shape := open(newRegistry(t), "d")
	for _, c := range []struct {
		last  Search
		since time.Duration
		wants bool
	}{
		{Search{}, 0, true},
		{Search{Finished: true}, 6 * day, false}, {Search{Finished: true}, 8 * day, true},
		{Search{Setbacks: 1}, time.Minute, false}, {Search{Setbacks: 1}, 11 * time.Minute, true},
		{Search{Setbacks: 4}, time.Hour, false}, {Search{Setbacks: 99}, 8 * day, true},
	} {
		c.last.Time = time.Now().Add(-c.since)
		if shape.NoteSearch(c.last); shape.WantsSearch() != c.wants {
			t.Errorf("%s after %+v: want %t", c.since, c.last, c.wants)
		}
	}
}
