package sqltext

// mostTables bounds a Summary. A text that names more may touch any table.
const mostTables = 1000

// definition reads DDL from its second word on.
func (c *classifier) definition(verb lexeme) {
	switch {
	case verb.is("TRUNCATE"):
		c.accept("TABLE")
		c.table()
	case verb.is("ANALYZE", "OPTIMIZE", "REPAIR"):
		if c.accept("LOCAL", "NO_WRITE_TO_BINLOG"); c.accept("TABLE", "TABLES") {
			c.tableList()
		}
	case verb.is("IMPORT"):
		c.anyTable()
	default:
		c.object(verb)
	}
}

func (c *classifier) object(verb lexeme) {
	for !c.atEnd() {
		switch word := c.take(); {
		case word.isSymbol('='): // A definer may be called anything.
			c.take()
			continue
		case word.is("TEMPORARY"):
			c.summary.Effect |= MakesTemporary
			// One version's server may skip the word, in a conditional comment.
			if c.sawConditional {
				continue
			}
		case word.is("TABLE", "TABLES", "VIEW", "SEQUENCE"):
			c.tablesOf(verb)
		case word.is("INDEX"):
			c.skipTo("ON")
			c.table()
		case word.is("DATABASE", "SCHEMA"):
			c.database(verb)
		case word.is("USER", "ROLE"):
			c.summary.Effect |= ChangesSettings
		case word.is("FUNCTION", "PROCEDURE", "TRIGGER", "EVENT", "PACKAGE", "SERVER", "PREPARE",
			"TABLESPACE", "LOGFILE", "INSTANCE", "RESOURCE", "REFERENCE", "LIBRARY"):
		default:
			continue
		}
		return
	}
	// Without its conditional comments, a dump's CREATE VIEW has no object.
	if !c.sawConditional || c.runConditional {
		c.anyTable()
	}
}

func (c *classifier) tablesOf(verb lexeme) {
	c.skipIfExists()
	switch {
	case verb.is("DROP"):
		c.tableList()
	case verb.is("RENAME"):
		for more := true; more; more = c.acceptSymbol(',') {
			c.table()
			c.skipTo("TO")
			c.table()
		}
	case verb.is("ALTER"):
		c.table()
		c.otherAlteredTables()
	default:
		c.table()
	}
}

// otherAlteredTables finds a new name, and a table that trades places with a partition.
func (c *classifier) otherAlteredTables() {
	for !c.atEnd() {
		switch word := c.take(); {
		case word.is("TABLE"):
			c.table()
		case word.is("RENAME") && !c.accept("COLUMN", "INDEX", "KEY"):
			if !c.accept("TO", "AS") {
				c.acceptSymbol('=')
			}
			c.table()
		}
	}
}

func (c *classifier) database(verb lexeme) {
	if verb.is("ALTER") { // It sets defaults for tables to come.
		return
	}
	// The default database may be the one that is dropped or replaced.
	c.summary.Effect |= ChangesSettings | ChangesParsing
	c.skipIfExists()
	schema, ok := c.name()
	c.touch(Table{Schema: schema}, ok)
}

func (c *classifier) skipIfExists() {
	if c.accept("IF") {
		c.skipTo("EXISTS")
	}
}

func (c *classifier) tableList() {
	for more := true; more; more = c.acceptSymbol(',') {
		c.table()
	}
}

func (c *classifier) table() {
	var table Table
	var ok bool
	if table.Name, ok = c.name(); ok && c.acceptSymbol('.') {
		table.Schema = table.Name
		table.Name, ok = c.name()
	}
	c.touch(table, ok)
}

func (c *classifier) touch(table Table, readable bool) {
	if !readable || len(c.summary.Tables) == mostTables {
		c.anyTable()
		return
	}
	c.summary.Effect |= ChangesSchema
	c.summary.Tables = append(c.summary.Tables, table)
}

func (c *classifier) anyTable() {
	c.summary.Effect |= ChangesSchema
	c.summary.AnyTable = true
}
