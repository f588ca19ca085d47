package registry

import "testing"

func TestAReplayedOfferTakesTheEvidenceOfTheSearchedOne(t *testing.T) {
	for _, c := range []struct {
		band       string
		unsearched bool
		want       Need
	}{
		{"a:4 c:1", true, Settled},
		{"", true, Settled},
		{"a:4 c:1", false, Unproven},
		{"a:4 c:2", true, Unproven},
		{"a:4 d:1", true, Unproven},
		{"a:4 b:2 c:1 d:1", true, Unproven},
	} {
		shape := play(open(newRegistry(t), "1"), offerOf("a:4 b:2 c:1", "a"), "H")
		offer := offerOf(c.band, "a")
		offer.Unsearched = c.unsearched
		shape.NotePlanned(Planned{Offer: offer})
		if got := shape.Task(offer, 0, true).Need; got != c.want {
			t.Errorf("%+v: the need is %d", c, got)
		}
	}
}
