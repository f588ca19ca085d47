package sqltext

import (
	"bytes"
	"strings"
)

const bindsPrepare = ChangesSettings | ChangesParsing

// settingEffects holds each word that makes a SET matter. All others, such as
// autocommit and user variables, leave the session's state as it is.
var settingEffects = map[string]Effect{
	"names":                         bindsPrepare,
	"char":                          bindsPrepare,
	"character":                     bindsPrepare,
	"charset":                       bindsPrepare,
	"character_set_client":          bindsPrepare,
	"character_set_connection":      bindsPrepare,
	"character_set_results":         bindsPrepare,
	"collation_connection":          bindsPrepare,
	"default_collation_for_utf8mb4": bindsPrepare,
	"sql_mode":                      bindsPrepare,
	"div_precision_increment":       bindsPrepare,
	"authorization":                 bindsPrepare | ChangesDatabase,
	"role":                          ChangesSettings,
	"time_zone":                     ChangesSettings,
	"isolation":                     ChangesSettings,
	"transaction_isolation":         ChangesSettings,
	"tx_isolation":                  ChangesSettings,
	"lc_time_names":                 ChangesSettings,
	"sql_select_limit":              ChangesSettings,
	"group_concat_max_len":          ChangesSettings,
	"default_week_format":           ChangesSettings,
	"sql_auto_is_null":              ChangesSettings,
}

func (c *classifier) set() {
	switch {
	case c.accept("STATEMENT"):
		// MariaDB puts the variables back after the statement.
		c.wrapped = c.skipTo("FOR")
	case c.accept("TRANSACTION"):
		c.summary.Effect |= SetsNextTransaction
		if c.skipTo("LEVEL") {
			c.isolationLevel()
		}
	default:
		for !c.atEnd() {
			c.setting(c.take())
		}
	}
}

func (c *classifier) setting(word lexeme) {
	const longestName = 64
	text := word.text()
	userVariable := word.token.Kind == Variable && !bytes.HasPrefix(text, []byte("@@"))
	if userVariable || word.token.Kind == Symbol || len(text) > longestName {
		return
	}
	name := strings.ToLower(string(text))
	c.summary.Effect |= settingEffects[strings.Trim(name[strings.LastIndexByte(name, '.')+1:], "@`\"")]
	// Written with @@ and no scope, these hold for one transaction.
	switch name {
	case "@@transaction_isolation", "@@tx_isolation", "@@transaction_read_only", "@@tx_read_only":
		if c.acceptSymbol(':'); !c.acceptSymbol('=') {
			return
		}
		c.summary.Effect |= SetsNextTransaction
		if strings.HasSuffix(name, "isolation") {
			c.isolationLevel()
		}
	}
}

// isolationLevel takes the strictest level for one that it cannot read.
func (c *classifier) isolationLevel() {
	level := string(bytes.Trim(c.take().text(), `'"`))
	if c.current.token.Kind == Word {
		level += "-" + string(c.take().text())
	}
	switch level = strings.ToUpper(level); level {
	case "READ-UNCOMMITTED", "READ-COMMITTED", "REPEATABLE-READ":
		c.summary.Isolation = level
	default:
		c.summary.Isolation = "SERIALIZABLE"
	}
}
