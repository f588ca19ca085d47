package query

import (
	"cmp"
	"strings"

	"github.com/planwright/planwright/internal/engine"
)

// Result is the kind of value that a built-in function returns.
type Result uint8

// The kinds of result.
const (
	// ResultVaries stands for any result whose type is not worked out.
	ResultVaries Result = iota
	ResultInteger
	ResultDouble
	// ResultText is a string in the collation of the function's arguments.
	ResultText
	ResultDate
	ResultDateTime
)

// Function describes a built-in function.
type Function struct {
	Result Result
	// Strict functions return NULL if any argument is NULL.
	Strict bool
	// Fallible functions raise an error for some arguments.
	Fallible bool
	// Needs is set for a function that only some servers have.
	Needs *engine.Trait
}

// LookUpFunction finds a function by its name in upper case. The list holds
// only what is built in, so no name can be a stored function,
// and only what gives one result for the same arguments within a statement,
// on any connection. A statement that calls anything else is left alone.
func LookUpFunction(name string) (Function, bool) {
	function, ok := functions[name]
	return function, ok
}

// DeprecatedNot names the Call that stands for ! on a server that warns of it.
const DeprecatedNot = "!"

// FullTextSearch names the Call for MATCH ... AGAINST. Its arguments are the columns and then
// the words, and InBooleanMode ends its Syntax if those may hold operators.
const (
	FullTextSearch = "MATCH"
	InBooleanMode  = " IN BOOLEAN MODE)"
)

// JSONTable names the Call of a Source's Function. Its arguments are the document and the literals that describe the columns.
const JSONTable = "JSON_TABLE"

var functions = func() map[string]Function {
	all := map[string]Function{}
	add := func(function Function, names string) {
		for name := range strings.FieldsSeq(names) {
			all[name] = function
		}
	}
	add(Function{Result: ResultInteger, Strict: true}, `ASCII BIT_COUNT BIT_LENGTH CHAR_LENGTH CHARACTER_LENGTH CRC32
		DATEDIFF DAY DAYOFMONTH DAYOFWEEK DAYOFYEAR EXTRACT FIND_IN_SET HOUR INSTR LENGTH LOCATE MICROSECOND MINUTE MONTH
		OCTET_LENGTH ORD POSITION QUARTER SECOND SIGN STRCMP TIMESTAMPDIFF TO_DAYS TO_SECONDS WEEKDAY WEEKOFYEAR YEAR`)
	add(Function{Result: ResultInteger}, `FIELD ISNULL WEEK YEARWEEK`)
	add(Function{Result: ResultDouble, Strict: true, Fallible: true}, `ACOS ASIN ATAN ATAN2 COS COT DEGREES EXP LN LOG
		LOG10 LOG2 PI POW POWER RADIANS SIN SQRT TAN`)
	add(Function{Result: ResultText, Strict: true}, `CONCAT INSERT LCASE LEFT LOWER LPAD LTRIM MID REPEAT REPLACE
		REVERSE RIGHT RPAD RTRIM SUBSTR SUBSTRING SUBSTRING_INDEX TRIM UCASE UPPER`)
	add(Function{Result: ResultDate, Strict: true}, `CURDATE CURRENT_DATE DATE FROM_DAYS LAST_DAY MAKEDATE UTC_DATE`)
	add(Function{Result: ResultDateTime}, `CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP NOW UTC_TIMESTAMP`)
	add(Function{Strict: true}, `ADDDATE ADDTIME BIN CEIL CEILING CONV CONVERT_TZ DATE_ADD DATE_FORMAT DATE_SUB DAYNAME
		FLOOR FROM_BASE64 FROM_UNIXTIME GREATEST HEX LEAST MAKETIME MONTHNAME OCT ROUND SEC_TO_TIME
		SOUNDEX SPACE STR_TO_DATE SUBDATE SUBTIME TIME TIME_FORMAT TIME_TO_SEC TIMEDIFF TIMESTAMP TIMESTAMPADD
		TO_BASE64 TRUNCATE UNHEX`)
	add(Function{Strict: true, Needs: &engine.ClassicHashes}, `MD5 SHA SHA1`)
	add(Function{Strict: true, Fallible: true}, `ABS INET_ATON INET_NTOA PERIOD_ADD PERIOD_DIFF`)
	add(Function{}, `CHAR COALESCE CONCAT_WS CONVERT CURRENT_TIME CURTIME ELT FORMAT IF IFNULL MAKE_SET NULLIF QUOTE SHA2
		UNIX_TIMESTAMP UTC_TIME`)
	add(Function{Fallible: true}, `JSON_ARRAY JSON_CONTAINS JSON_CONTAINS_PATH JSON_DEPTH JSON_EXTRACT JSON_KEYS
		JSON_LENGTH JSON_OBJECT JSON_QUOTE JSON_SEARCH JSON_TYPE JSON_UNQUOTE JSON_VALID
		JSON_ARRAY_APPEND JSON_ARRAY_INSERT JSON_INSERT JSON_REMOVE JSON_REPLACE JSON_SET INET6_ATON INET6_NTOA ST_ASTEXT ST_X ST_Y`)
	add(Function{Fallible: true, Needs: &engine.JSONValue}, `JSON_VALUE`)
	add(Function{Fallible: true, Needs: &engine.JSONMerges}, `JSON_MERGE_PATCH JSON_MERGE_PRESERVE`)
	add(Function{Fallible: true, Needs: &engine.RegexpFunctions}, `REGEXP_INSTR REGEXP_REPLACE REGEXP_SUBSTR`)
	add(Function{Fallible: true, Needs: &engine.RegexpLike}, `REGEXP_LIKE`)
	add(Function{Fallible: true, Needs: &engine.BinaryUUIDs}, `BIN_TO_UUID UUID_TO_BIN`)
	// As it is fallible, no rule drops or repeats it, and with it its warning.
	all[DeprecatedNot] = Function{Fallible: true}
	all[FullTextSearch], all[JSONTable] = Function{Fallible: true}, Function{Fallible: true}
	return all
}()

// DefaultCollation returns the collation that a string with this character
// set's introducer has, or "" if the server can be configured to differ.
func (c *Context) DefaultCollation(charset string) string {
	switch {
	case c.Server.Has(engine.ConfigurableCollations):
		return ""
	case charset == "utf8mb4" && c.Server.Has(engine.Collations0900):
		return cmp.Or(c.UTF8MB4Collation, "utf8mb4_0900_ai_ci")
	case charset == "latin1":
		return "latin1_swedish_ci"
	case charset == "utf8mb4", charset == "utf8mb3", charset == "utf8", charset == "ascii":
		return charset + "_general_ci"
	}
	return ""
}
