package engine

// Fault is a form of query that some servers answer wrongly under some plans.
// A range of versions stays open until a release is known to have the fix.
type Fault struct {
	Trait
	// Form describes the queries, for people.
	Form string
}

var (
	inMySQL = Trait{mysql: allVersions}
	inBoth  = Trait{mysql: allVersions, mariaDB: allVersions}
	// MySQL 5.7 has much of MariaDB's optimizer, and many of its faults, so it is taken to have them all.
	inMariaDBAnd57 = Trait{mysql: before(80000), mariaDB: allVersions}
)

// The known faults. Package facts finds each in a statement, with a function of the same name.
var (
	SortsSharedCTEByKey           = Fault{inMySQL, "a CTE that is matched on a column and also sorted, grouped or made distinct by it"}
	SharesSetDifference           = Fault{inMySQL, "a CTE with INTERSECT or EXCEPT that is read twice"}
	SubtractsNullable             = Fault{inMySQL, "INTERSECT or EXCEPT between a column that can be NULL and one that cannot"}
	StreamsSortedGroups           = Fault{inMySQL, "an expression over an aggregate in a sorted branch of the outermost UNION ALL, which loses its value"}
	SpellsQuotient                = Fault{inBoth, "a quotient or an average beside a string, a double, or only NULLs, in a set operation, whose digits depend on the plan"}
	LeavesYearToPlan              = Fault{Trait{mysql: since(80000)}, "YEAR() in a result whose plan decides its type"}
	NullExtendsConstantCall       = Fault{inBoth, "an expression of constants on the null-extended side, whose value may stand in for NULL"}
	SemijoinsInOuterJoin          = Fault{inMySQL, "IN or EXISTS in the ON of an outer join, which can crash the server"}
	CorrelatesInOuterJoin         = Fault{inMariaDBAnd57, "IN or EXISTS that reads an enclosing query from the ON of an outer join"}
	NullExtendsSemijoin           = Fault{inBoth, "a subquery that filters a merged table on the null-extended side"}
	ComparesNullExtendedRow       = Fault{inBoth, "a row inequality or a negated row test on a null-extended column, which is taken to reject NULL"}
	WindowsDistinctGroups         = Fault{inBoth, "groups with a DISTINCT aggregate and a window function, which lose their order or HAVING"}
	SortsDistinctMergedExpression = Fault{inBoth, "DISTINCT rows that are sorted by an expression over a merged table, of which some are lost"}
	SortsDistinctNegatedColumn    = Fault{inBoth, "DISTINCT rows that are sorted by an expression with NULLIF, NOT of a column or a second character set, of which some are lost"}
	BlursRollup                   = Fault{inBoth, "ROLLUP with DISTINCT, or with a key that is selected twice or is a merged table's constant"}
	GroupsSortedView              = Fault{inMariaDBAnd57, "groups of a sorted view, which take the view's order if it is merged"}
	OffsetsDistinctConstants      = Fault{inBoth, "an OFFSET after a DISTINCT of constants, which is not skipped"}
	SortsWindowedGroupsByIndex    = Fault{inMariaDBAnd57, "groups that are sorted by an indexed column beside a window function, which loses the order"}
	WindowsMergedTestedColumn     = Fault{inMariaDBAnd57, "a subquery, an inequality or a HAVING that tests a merged table beside a window function"}
	SelectsMergedExpressionTwice  = Fault{inBoth, "a computed column of a merged table that is selected twice, and may lose a name"}
	RoundsInLookup                = Fault{inBoth, "an equality with more digits than its column holds, which an index lookup rounds"}
	ComparesBigintAsDouble        = Fault{inBoth, "BETWEEN, IN or a parameter that compares a large BIGINT as a double, where an index compares it exactly"}
	RoundsRange                   = Fault{inMySQL, "BETWEEN with a parameter, or two equal bounds, with more digits of a second than its column, which an index rounds"}
	ReversesListedValues          = Fault{inMySQL, "rows of a list of values, or between bounds that may meet, that are sorted by that column and the primary key descending, which an index gets wrong"}
	MatchesNullsTwice             = Fault{inBoth, "two columns that are joined by both = and <=>, whose NULLs an index matches"}
	ComparesBelowLastStep         = Fault{inBoth, "IN, ANY or ALL over a window function, ROLLUP, INTERSECT or EXCEPT"}
	ComparesWithBareNull          = Fault{inBoth, "IN, ANY or ALL over a bare NULL"}
	ExcludesFilteredGroups        = Fault{inMariaDBAnd57, "NOT IN, or an IN whose value is read, over a subquery with HAVING or with groups of times, whose NULL may be overlooked"}
	MatchesMergedExpression       = Fault{inBoth, "a subquery that is matched on a computed column of a merged table"}
	StoresMatchedTime             = Fault{inMySQL, "a subquery that equates an enclosing time with another type, or a date with a number, which may match nothing"}
	LooksUpRowInDerived           = Fault{inMySQL, "a row that is looked up in a derived table where NULL matters"}
	DropsFilterOfLookup           = Fault{inMySQL, "an IN over a materialised table that is no semijoin, which loses its filter"}
	SortsByComparedSubquery       = Fault{inMariaDBAnd57, "IN, or a function of EXISTS, in both the select list and a sort or group key, which can crash the server"}
	MatchesOtherType              = Fault{inBoth, "a subquery that matches unlike types or collations, such as a date or an ENUM with numbers"}
	SplitsGroupsForSubquery       = Fault{inMariaDBAnd57, "a subquery that is matched on the indexed key of a grouped table, which loses groups"}
	SortsDistinctGroupsDown       = Fault{inMariaDBAnd57, "a DISTINCT aggregate or GROUP_CONCAT on groups that descend by an expression of decimals"}
	LimitsExistsToNothing         = Fault{inMariaDBAnd57, "EXISTS with a parameter of 0 for its LIMIT"}
	RangesOverMixedBounds         = Fault{inBoth, "an indexed string between a string and a number"}
	PushesCastToText              = Fault{inMySQL, "a filter on a derived table with a CAST to CHAR, which loses the connection's collation"}
	TakesExtremeOfMissingRow      = Fault{inMariaDBAnd57, "MIN or MAX of a constant on the null-extended side, or of an item there that makes a value of NULL"}
	PrunesNestedEqualities        = Fault{inMariaDBAnd57, "a side of an OR that sets a joined column beside an OR of equalities, which can crash the server"}
	SearchesApartFromRow          = Fault{inBoth, "a full-text search of a derived, enclosing or null-extended table, or after grouping"}
	SearchesCoveredRow            = Fault{inMySQL, "a full-text search of a table that an ordinary index covers, which then matches other rows"}
	NullExtendsSearch             = Fault{inBoth, "a full-text search in a merged table on the null-extended side"}
	AggregatesMergedSubquery      = Fault{inMySQL, "an aggregate of a merged table's uncorrelated subquery"}
	PushesMixedParameters         = Fault{inMySQL, "a number or a date as the parameter for a derived table's string, beside another parameter, which is then compared as a string"}
	ConcatenatesMissingRow        = Fault{inMySQL, "GROUP_CONCAT of a null-extended row that constants look up, which gives an empty string for NULL"}
	LooksUpNullExtendedConstant   = Fault{inBoth, "a join or a subquery that reads a constant of the null-extended side, and takes it for never NULL"}
	SemijoinsSetDifference        = Fault{inMySQL, "IN or EXISTS that reads a derived table with INTERSECT or EXCEPT, which may find no row"}
	OverlooksNullBeyondRange      = Fault{inMariaDBAnd57, "NOT IN or a selected IN over a narrower integer or date that can be NULL, which overlooks that NULL"}
	SortsNestedRollup             = Fault{inMySQL, "a sorted ROLLUP inside another query, with HAVING or a computed sort key, which can crash the server"}
	PushesRowWithConstant         = Fault{inMariaDBAnd57, "a row comparison on a derived table's constant, or as its key, which can crash the server"}
	SortsByRecursion              = Fault{inMariaDBAnd57, "a sort by a subquery beside a recursive CTE, which can crash the server"}
	CutsValueForDerived           = Fault{inMySQL, "IN over a derived table's column of a narrower type, to which the value is cut or rounded"}
	LooksUpOddLiteral             = Fault{inBoth, "a literal that is no plain value of its column's type, such as a YEAR of two digits, which an index reads otherwise"}
	RenamesMergedSubquery         = Fault{inMariaDBAnd57, "groups that select a merged table's subquery under another name, which may be lost"}
	WindowsGroupsOfNullTest       = Fault{inMariaDBAnd57, "groups by IS NULL beside a window function, which may see no aggregates and can crash the server"}
	RefusesMatchedSubquery        = Fault{inMariaDBAnd57, "EXISTS that equates a column with a subquery on the enclosing row, which may fail as an IN"}
	PushesUnsignedParameter       = Fault{inMySQL, "a parameter above 2^63 that filters a derived table, which loses rows"}
	JoinsOtherType                = Fault{inBoth, "a join of unlike types, such as a date and a string, or PAD and NO PAD strings, which an index matches otherwise than a comparison"}
	PushesNumberToEnum            = Fault{inBoth, "a union's ENUM or SET that is compared with a number or read as one, by its text or by its position"}
	AppendsToNestedIntersect      = Fault{inMariaDBAnd57, "INTERSECT or EXCEPT ALL, and UNION ALL, within a branch of another set operation, which loses duplicates"}
	KeepsExtremeOfWindow          = Fault{inMariaDBAnd57, "MIN or MAX over one of several windows"}
	SearchesInIndexCondition      = Fault{inMariaDBAnd57, "a full-text search under OR of a column that an ordinary index holds, which then matches other rows"}
	AggregatesInvalidDate         = Fault{inMySQL, "MIN or MAX of a date under ALLOW_INVALID_DATES, which may give NULL"}
	ChecksUnusedCTE               = Fault{inMariaDBAnd57, "an unused CTE, whose errors are raised only when the statement runs"}
	SpellsOutSortedView           = Fault{inMariaDBAnd57, "a sorted view's definition in its place, where its order is dropped"}
	PushesUnlikeParameters        = Fault{inMySQL, "parameters of unlike types in one test of a derived table's column, which are rounded or can crash the server"}
	ChoosesTimeOrString           = Fault{inMySQL, "a choice between a time and a string parameter, whose type depends on the other parameters"}
	TakesOneFromExists            = Fault{inMySQL, "an uncorrelated EXISTS beside a string that is compared with an integer, which may be tested too late"}
	SplitsGroupsOfNull            = Fault{inMariaDBAnd57, "<=> between a grouped table's indexed key and another type, which loses the group of NULL"}
	SplitsSemijoinInSemijoin      = Fault{inMariaDBAnd57, "a semijoin on the indexed key of a grouped table that has a semijoin itself, which can crash the server"}
	SplitsGroupsForComparison     = Fault{inMariaDBAnd57, "an IN or EXISTS that is no semijoin, over the indexed key of a grouped table, which misses groups"}
	FindsNullInEmptyUnion         = Fault{inMariaDBAnd57, "a selected IN over a union, which may give NULL although no branch has a row"}
	RoundsBoundOfExtreme          = Fault{inBoth, "MIN or MAX up to a bound with more digits than its column holds, which an index rounds"}
	RoundsParameterOfOuterJoin    = Fault{inMySQL, "a parameter with more digits of a second than its indexed column, in an outer join or an antijoin, where it is rounded"}
	RepeatsDistinctAverage        = Fault{inMariaDBAnd57, "DISTINCT over groups' averages or deviations, which may keep equal ones"}
	RepeatsRowsOfSemijoin         = Fault{inMariaDBAnd57, "IN or EXISTS with an outer join to a row that constants look up, which repeats rows"}
	RegroupsLateralExpression     = Fault{inMySQL, "a correlated derived table that is grouped by an expression, whose groups run together after the first row"}
	ListsYearTwice                = Fault{inMySQL, "a list with a YEAR of two digits, which can crash the server"}
	CountsDroppedTotal            = Fault{inMariaDBAnd57, "SQL_CALC_FOUND_ROWS of a total with HAVING, which may be counted although it is dropped"}
	SortsRollupByName             = Fault{inMySQL, "a sorted ROLLUP with two keys of one name, which is sorted by the wrong one"}
	PushesSelectedConjunction     = Fault{inMySQL, "a filter on a derived table's column that is an AND or a comparison of rows, whose NULL is taken for FALSE"}
	ListsRowsWithoutSign          = Fault{inMySQL, "a list of rows with a negative number for an unsigned BIGINT, or one above 2^63 for a signed integer, which are compared bit by bit"}
	PushesIdleNullTest            = Fault{inMariaDBAnd57, "a comparison with IS NULL of a computed value or of a column that cannot be NULL, beside a derived table, which can crash the server"}
	PushesToUnlikeBranch          = Fault{inMariaDBAnd57, "a filter on a union's column that has strings in one branch, and numbers or dates in another"}
	ComparesComputedTime          = Fault{inMySQL, "a string or a number beside the TIME of an aggregate, a subquery or a derived table, which compares as a time only once it is stored"}
	RollsUpOneRow                 = Fault{inMySQL, "a derived table with ROLLUP over a row that constants look up, of which only one row is read"}
	RangesOverUnlikeRow           = Fault{inMariaDBAnd57, "a list of rows with a value of another kind for an indexed column, which can crash the server"}
	ReadsSecondsOfDerived         = Fault{inMariaDBAnd57, "UNIX_TIMESTAMP of a derived table's TIMESTAMP, which may read another row's, or take a zero date for NULL"}
	SkipsGroupsUnderOr            = Fault{inMariaDBAnd57, "groups of indexed columns that an OR tests together, beside another test of one, of which an index skips some"}
	SplitsGroupsAfterOffset       = Fault{inMariaDBAnd57, "a grouped or windowed table with an OFFSET and the largest LIMIT, whose OFFSET is applied for each key"}
	PushesFractionAfterParameter  = Fault{inMySQL, "a parameter with a fraction for a derived table's integer, beside another parameter, which may be rounded"}
	FiltersStoredQuotient         = Fault{inMySQL, "HAVING on a quotient of rows that are not grouped, which is rounded only if a sort stores it"}
	PushesAccentToBytes           = Fault{inMySQL, "a filter on a derived table's binary string with a literal that is not ASCII, which may match nothing"}
	PushesTextToZerofill          = Fault{inBoth, "a filter on the text of a union's ZEROFILL column, which is padded only within the branches"}
	ComparesComputedWithNumber    = Fault{inBoth, "a date or a YEAR beside a number, where one is an aggregate, a subquery or a derived table's, and is converted otherwise once it is stored"}
	ReadsTotalAsDate              = Fault{inBoth, "a string or a number that is read as a date before or after an aggregate, and gives NULL or zero if it spells none"}
	ChecksOnlyStoredDate          = Fault{inMariaDBAnd57, "a function that refuses a zero date, such as DATEDIFF, over MIN, MAX or a derived table's subquery, whose date is checked only once it is stored"}
	ChoosesDateOrNumber           = Fault{inMySQL, "a choice between a date and a column of numbers, which is a string only outside a union's branches"}
	LimitsSearchEarly             = Fault{inMySQL, "a full-text search as the only filter under EXISTS or an unsorted LIMIT, which deleted rows use up"}
	CastsOnlyStoredDate           = Fault{inMySQL, "DATE() or CAST of a date's MIN or MAX, which is checked and rounded otherwise once it is stored"}
	TakesExtremeOfCoded           = Fault{inBoth, "MIN or MAX of an ENUM, SET, BIT, YEAR or ZEROFILL column, which goes by its text or by its number"}
	GroupsBits                    = Fault{inBoth, "a BIT column in DISTINCT, GROUP BY or GROUP_CONCAT, which a temporary table turns into an integer"}
	SumsHiddenDigits              = Fault{inBoth, "groups with a SUM or AVG of a quotient, or of a product with over 30 decimals, which a temporary table rounds at every row"}
	AveragesWeeks                 = Fault{inMariaDBAnd57, "AVG of YEARWEEK(), which does not fit a temporary table's column"}
	SortsZeroTimestampAsNull      = Fault{inBoth, "a sort or groups by a choice of a TIMESTAMP, or by one under ROLLUP, whose zero a sort takes for NULL"}
	SelectsChoiceOfBits           = Fault{inBoth, "a selected IF, CASE or NULLIF of a BIT or YEAR column, which a temporary table prints otherwise"}
	LooksUpPaddedString           = Fault{inBoth, "an indexed CHAR under a NO PAD collation, whose index is padded all the same"}
	FoldsEarlyTimestamp           = Fault{inMySQL, "a TIMESTAMP beside a time before its range, which may be taken for earlier than the zero date"}
	EquatesZeroDateTest           = Fault{inMariaDBAnd57, "IS NULL of a NOT NULL date that an equality reads too, which may miss the zero date"}
	ResumesSearch                 = Fault{inMariaDBAnd57, "a full-text search in a correlated subquery that stops early, which may skip rows the next time"}
	CutsStringToDate              = Fault{inMySQL, "a date that is compared with a row's string, which loses its time or raises an error by whether the plan makes it a constant"}
	SignsUnsignedTotal            = Fault{inMariaDBAnd57, "LEAST or GREATEST of an unsigned aggregate and a string, which may come out negative"}
	BuildsJSONOfComputed          = Fault{inBoth, "JSON of a truth value, a product or a quotient that comes from an aggregate, a subquery or a derived table, and is spelled otherwise once it is stored"}
	FiltersDateOfString           = Fault{inMariaDBAnd57, "HAVING or a derived table's filter on DATE() of a string, which is the zero date until it is stored as NULL"}
	HashesWideInteger             = Fault{Trait{mysql: since(80018)}, "a join of a DECIMAL and a wider integer, whose large values match the largest DECIMAL"}
	TakesBitsOfComputedFloat      = Fault{inMySQL, "the bits of a computed FLOAT or DOUBLE, which differ for a large one once it is stored"}
	RangesByHaving                = Fault{inMariaDBAnd57, "HAVING with an inequality between two tables' keys, of which an index may find no row"}
	TestsKeyOfRollup              = Fault{inMariaDBAnd57, "ROLLUP with a test of a key's value in HAVING, which can crash the server"}
	SortsByTimestampSubquery      = Fault{inMariaDBAnd57, "a join, groups or DISTINCT sorted by a subquery of a TIMESTAMP, whose zero is taken for NULL unless it is stored"}
	MatchesSelectedConstant       = Fault{inBoth, "IN, ANY or ALL over a constant that is selected from a table, which can lose its equality or be compared as another type"}
	SplitsGroupsInSplitGroups     = Fault{inMariaDBAnd57, "a table that is grouped by an indexed key and matched on it, and reads such a table of a join, whose rows may be lost"}
	SubstitutesGeneratedColumn    = Fault{inMySQL, "an expression beside an indexed generated column of another type, collation or time zone, which may stand in for it"}
	IndexesLocalTime              = Fault{inBoth, "an indexed virtual column that is computed from a TIMESTAMP, whose index holds it in the writer's time zone"}
	ExcludesPartOfDay             = Fault{inMariaDBAnd57, "NOT BETWEEN from a time of day on an indexed or derived DATE, which skips that day"}
	WindowsNamesakes              = Fault{inMariaDBAnd57, "window functions over a table's column and a merged table's of the same full name, which can crash the server"}
	ComparesStaleDistinctTotal    = Fault{inMySQL, "IN, ANY or ALL over a correlated DISTINCT aggregate, which may keep the values of the row before"}
	FiltersAfterDistinct          = Fault{inMySQL, "DISTINCT over groups with HAVING and a key or column that is not selected, where HAVING may be tested too late"}
	RoundsCachedQuotient          = Fault{inMariaDBAnd57, "a computation on a correlated subquery's quotient, which is rounded for all rows of a key but the first"}
	PropagatesSpelledTime         = Fault{inMySQL, "a computed or grouped date that is equated with one string and compared with another, which may then be compared as strings"}
	RoundsStreamedAverage         = Fault{inBoth, "a computation on the AVG of groups that are then sorted, which is rounded first only if an index has made the groups"}
	CutsYearToByte                = Fault{inBoth, "a union or a choice of a year and a TINYINT, which a temporary table cuts to one byte"}
	ReadsAverageAsDouble          = Fault{inBoth, "an AVG of exact numbers that is read as a double or an integer, whose digits and rounding depend on how it is computed"}
	ComparesRepeatedHour          = Fault{inBoth, "under a time zone with daylight saving, MIN or MAX of a TIMESTAMP, or one beside a time that may be at night, which an index reads otherwise when the clocks change"}
	MergesRepeatedHour            = Fault{inMySQL, "under a time zone with daylight saving, a TIMESTAMP that sorts or groups, whose repeated hour a temporary table takes for one"}
	ReadsStreamedExtreme          = Fault{inBoth, "a computation on the MIN or MAX of a quotient, or the text of that of a FLOAT, which is rounded unless an index or a sort has made the groups"}
	SortsLongKeys                 = Fault{inBoth, "groups by a long string with a DISTINCT aggregate, GROUP_CONCAT or ROLLUP, whose sort reads only its start"}
	MatchesPrefixOnly             = Fault{inMariaDBAnd57, "IN or EXISTS over a column with a prefix index, of which only the prefix may be compared"}
	PushesParameterOfSharedCTE    = Fault{inMySQL, "a parameter that filters a derived table within a CTE that is read twice, for which another may be taken"}
	SplitsSemijoinOverSplitGroups = Fault{inMariaDBAnd57, "a semijoin and a grouped table within another, both grouped by indexed keys, which can crash the server"}
	MatchesQuotientInSubquery     = Fault{inBoth, "a quotient or an average that is matched with a subquery, and is rounded for that only under some plans"}
	PropagatesMemberAsNumber      = Fault{inMySQL, "an ENUM or a SET between or among numbers, whose text may stand in for its position"}
	MiscountsSetDifference        = Fault{Trait{mysql: since(80200)}, "INTERSECT ALL or EXCEPT ALL, which miscounts thousands of rows by the order that they come in"}
	TestsMergedRowEarly           = Fault{inMariaDBAnd57, "a condition on what a merged join on the null-extended side makes of NULL, which is tested before the row is complete"}
	EquatesTwoSpellings           = Fault{inMySQL, "a column that must equal two spellings of a string, which are compared under the connection's collation"}
	ReadsSetAsEarlierNumber       = Fault{inMySQL, "a SET against a parameter that is a number, after which an index and a comparison read a string differently"}
	KeepsNullOfGroupedTimestamp   = Fault{inMariaDBAnd57, "a comparison with a grouped subquery of TIMESTAMPs that can be NULL or are united, which can lose a match"}
	LooksUpOneRowOfUnion          = Fault{inMySQL, "a UNION's column that may equal a constant or be NULL, of which its unique index gives only one"}
	SpellsUnitedFloat             = Fault{inMySQL, "a set operation that makes a string of a FLOAT, with more digits if that has passed through another"}
	TakesOneNullOfUniqueKey       = Fault{inBoth, "<=> between a unique key that can be NULL and a value that can, for which only one row may be read"}
	CachesExtremeOfUnion          = Fault{inMariaDBAnd57, "ANY or ALL over a correlated UNION, whose cached extreme is compared in the state of another row"}
	PushesToOtherCollation        = Fault{inMySQL, "a filter on nested unions of two collations, which may be tested under a branch's own"}
	WindowsRollup                 = Fault{inMariaDBAnd57, "ROLLUP beside a window function, whose total may keep the last group's key"}
	ComparesWithMixedUnion        = Fault{inBoth, "IN, ANY or ALL over a union of numbers and strings, whose extreme may be taken among strings"}
	ReadsOuterKeyUnderOr          = Fault{inMariaDBAnd57, "a subquery whose matched column is fixed and also computed with under OR, where the outer one may stand in for it"}
	SpellsUnitedNumber            = Fault{inBoth, "a filter on the text of a union's numbers of two scales, which may be tested on a branch's own digits"}
	RepeatsGroupsOfExtreme        = Fault{inMariaDBAnd57, "MIN or MAX of indexed groups with several values for both the key and the operand, which may repeat a group"}
	HashesRoundedQuotient         = Fault{Trait{mysql: since(80018)}, "a join on a quotient or an average, which a hash join rounds and a comparison does not"}
	SplitsGroupsAfterOuterJoin    = Fault{inMariaDBAnd57, "a table that is grouped by an indexed key, beside an outer join of several tables, which may keep the groups of the row before"}
	TakesRowTestForNotNull        = Fault{inMariaDBAnd57, "a comparison of rows that is counted or tested for NULL, which is taken to be never NULL"}
	RetypesNestedSet              = Fault{inMySQL, "a sorted or distinct set operation within another that has other types, by which it is then compared"}
	WindowsTwiceMergedNull        = Fault{inMariaDBAnd57, "a window function over a null-extended column of two nested merged tables, whose NULL is overlooked"}
	MissesConvertedGroupKey       = Fault{inMariaDBAnd57, "a group key with a constant that is converted, which ONLY_FULL_GROUP_BY may refuse only when the statement runs"}
	TestsFirstOfListedKeys        = Fault{inMySQL, "groups or distinct values from an index, with a list and a further test for a later column of it, of which only the first match is tested"}
	WidensStoredQuotient          = Fault{inBoth, "a quotient beside more decimals in a set operation, which shows its further digits unless a temporary table has held it"}
	RepeatsGroupsPerRange         = Fault{inMariaDBAnd57, "groups or distinct values from an index, with a test of its first column and <> or NOT IN for a later one, which may repeat groups or let others in"}
	MisreadsRangeOfExtreme        = Fault{inMySQL, "MIN or MAX in groups from an index, of a column that is tested for NULL under OR, or equated with another or tested under one OR with it"}
	MixesDirectionsInRange        = Fault{inMariaDBAnd57, "ranges on columns of an index that ascend and descend, which miss rows"}
	SharesRangeOfMiddlePart       = Fault{inMariaDBAnd57, "an OR or a list of rows for two columns of an index, beside tests of the first and of one between them, which misses rows"}
	SkipsInDynamicRange           = Fault{inMySQL, "a subquery that bounds an indexed column by the enclosing row and tests a later column of an index that covers it, where a skip scan finds rows only once"}
	SortsByReplacedRange          = Fault{inBoth, "a subquery that bounds an indexed column by the enclosing row, and filters and sorts by an indexed one, whose order is lost"}
	PushesToBranchCollation       = Fault{inMariaDBAnd57, "a filter on a union of two collations, which may be tested under a branch's own"}
	TakesTruthTestToRejectNull    = Fault{Trait{mysql: before(80019)}, "IS TRUE or IS FALSE of a null-extended column, which even with NOT is taken to reject NULL"}
	TakesNullGroupForZero         = Fault{Trait{mysql: before(80019)}, "DISTINCT over groups with a value that can be NULL, which is taken for 0 or an empty string"}
	SplitsNullTimes               = Fault{Trait{mysql: since(80500)}, "groups, distinct values or a window by a TIME that can be NULL, where each NULL may stand alone"}
	WrapsBound                    = Fault{Trait{mysql: before(80019)}, "an integer between bounds of which one has the other signedness, and may wrap around"}
	ComparesMissingRowsValue      = Fault{inBoth, "IN, ANY or ALL of a merged table's expression on the null-extended side, such as IFNULL(a, 0), whose value may stand in for NULL"}
	TestsOneSpellingOfGroup       = Fault{inBoth, "groups or distinct strings from an index, with a filter that tells equal ones apart and may see only the first"}
	SparesUnsignedDifference      = Fault{inBoth, "an unsigned difference in a filter, a sort key or a derived table of a join, which fails only if it is computed for a row where it is negative"}
	MergesSemijoinIntoSemijoin    = Fault{inMariaDBAnd57, "IN or EXISTS over a merged table that has a correlated one itself, which may lose a condition"}
)
