package registry

// The fixtures, for the suite that runs on the real stores, which import this package.
var (
	NewForTest = newRegistry
	OpenShape  = open
	OfferOf    = offerOf
	Play       = play
	Sent       = sent
)
