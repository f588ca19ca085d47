package verify

// Revision stands for the whole text of the definitions that last passed. It
// changes with what no rule rests on, too: a default, a comment, the
// members of an ENUM. It is valid while the client that has just passed holds its locks.
func (c *Check) Revision() (sum uint64) {
	if c.shards != nil {
		return c.shards.revision.Load()
	}
	for i := range c.confirmed {
		sum += c.confirmed[i].Load()
	}
	return sum
}
