package stats

// TableStats is what is known of a table's contents.
type TableStats struct {
	Rows float64 `json:"rows"`
}
