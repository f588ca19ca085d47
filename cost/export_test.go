package cost

// The fixture, for the tests that go through the optimizer.
var (
	ShopTables = testTables
	ShopState  = testState
)
