package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
)

// fault finds one of the servers' faults in a statement, with one of three
// tests. rewrite/testdata/server_faults.txt shows each at work.
type fault struct {
	engine.Fault
	inStatement func(*query.Statement) bool
	inBlock     func(*query.Context, *query.Select) bool
	inNode      func(*query.Context, query.Expr) bool
}

var faults = []fault{
	// Those that can crash the server come first, so that they are the ones named.
	{Fault: engine.SemijoinsInOuterJoin, inBlock: semijoinsInOuterJoin},
	{Fault: engine.SortsByComparedSubquery, inBlock: sortsByComparedSubquery},
	{Fault: engine.PrunesNestedEqualities, inBlock: prunesNestedEqualities},
	{Fault: engine.SortsNestedRollup, inStatement: sortsNestedRollup},
	{Fault: engine.SortsByRecursion, inStatement: sortsByRecursion},
	{Fault: engine.PushesRowWithConstant, inNode: pushesRowWithConstant},
	{Fault: engine.PushesUnlikeParameters, inNode: pushesUnlikeParameters},
	{Fault: engine.SplitsSemijoinInSemijoin, inBlock: splitsSemijoinInSemijoin},
	{Fault: engine.ListsYearTwice, inNode: listsYearTwice},
	{Fault: engine.WindowsGroupsOfNullTest, inBlock: windowsGroupsOfNullTest},
	{Fault: engine.RangesOverUnlikeRow, inBlock: rangesOverUnlikeRow},
	{Fault: engine.PushesIdleNullTest, inBlock: pushesIdleNullTest},
	{Fault: engine.TestsKeyOfRollup, inBlock: testsKeyOfRollup},
	{Fault: engine.WindowsNamesakes, inBlock: windowsNamesakes},
	{Fault: engine.SplitsSemijoinOverSplitGroups, inBlock: splitsSemijoinOverSplitGroups},

	{Fault: engine.SortsSharedCTEByKey, inStatement: sortsSharedCTEByKey},
	{Fault: engine.SharesSetDifference, inStatement: sharesSetDifference},
	{Fault: engine.SubtractsNullable, inStatement: subtractsNullable},
	{Fault: engine.StreamsSortedGroups, inStatement: streamsSortedGroups},
	{Fault: engine.SpellsQuotient, inStatement: spellsQuotient},
	{Fault: engine.LeavesYearToPlan, inStatement: leavesYearToPlan},
	{Fault: engine.SearchesCoveredRow, inStatement: searchesCoveredRow},
	{Fault: engine.AppendsToNestedIntersect, inStatement: appendsToNestedIntersect},
	{Fault: engine.ChecksUnusedCTE, inStatement: checksUnusedCTE},
	{Fault: engine.TakesOneFromExists, inStatement: takesOneFromExists},
	{Fault: engine.CountsDroppedTotal, inStatement: countsDroppedTotal},
	{Fault: engine.GroupsBits, inStatement: groupsBits},
	{Fault: engine.SplitsGroupsInSplitGroups, inStatement: splitsGroupsInSplitGroups},

	{Fault: engine.NullExtendsConstantCall, inBlock: nullExtendsConstantCall},
	{Fault: engine.CorrelatesInOuterJoin, inBlock: correlatesInOuterJoin},
	{Fault: engine.NullExtendsSemijoin, inBlock: nullExtendsSemijoin},
	{Fault: engine.ComparesNullExtendedRow, inStatement: comparesNullExtendedRow},
	{Fault: engine.WindowsDistinctGroups, inBlock: windowsDistinctGroups},
	{Fault: engine.SortsDistinctMergedExpression, inBlock: sortsDistinctMergedExpression},
	{Fault: engine.SortsDistinctNegatedColumn, inBlock: sortsDistinctNegatedColumn},
	{Fault: engine.BlursRollup, inBlock: blursRollup},
	{Fault: engine.GroupsSortedView, inBlock: groupsSortedView},
	{Fault: engine.SpellsOutSortedView, inBlock: spellsOutSortedView},
	{Fault: engine.OffsetsDistinctConstants, inBlock: offsetsDistinctConstants},
	{Fault: engine.SortsWindowedGroupsByIndex, inBlock: sortsWindowedGroupsByIndex},
	{Fault: engine.WindowsMergedTestedColumn, inBlock: windowsMergedTestedColumn},
	{Fault: engine.SelectsMergedExpressionTwice, inBlock: selectsMergedExpressionTwice},
	{Fault: engine.ReversesListedValues, inBlock: reversesListedValues},
	{Fault: engine.MatchesNullsTwice, inBlock: matchesNullsTwice},
	{Fault: engine.SplitsGroupsForSubquery, inBlock: splitsGroupsForSubquery},
	{Fault: engine.SortsDistinctGroupsDown, inBlock: sortsDistinctGroupsDown},
	{Fault: engine.FiltersAfterDistinct, inBlock: filtersAfterDistinct},
	{Fault: engine.DropsFilterOfLookup, inBlock: dropsFilterOfLookup},
	{Fault: engine.PushesCastToText, inBlock: pushesCastToText},
	{Fault: engine.TakesExtremeOfMissingRow, inBlock: takesExtremeOfMissingRow},
	{Fault: engine.SearchesApartFromRow, inBlock: searchesApartFromRow},
	{Fault: engine.NullExtendsSearch, inBlock: nullExtendsSearch},
	{Fault: engine.PushesNumberToEnum, inBlock: pushesNumberToEnum},
	{Fault: engine.KeepsExtremeOfWindow, inBlock: keepsExtremeOfWindow},
	{Fault: engine.RenamesMergedSubquery, inBlock: renamesMergedSubquery},
	{Fault: engine.ConcatenatesMissingRow, inBlock: concatenatesMissingRow},
	{Fault: engine.LooksUpNullExtendedConstant, inBlock: looksUpNullExtendedConstant},
	{Fault: engine.OverlooksNullBeyondRange, inBlock: overlooksNullBeyondRange},
	{Fault: engine.SplitsGroupsForComparison, inBlock: splitsGroupsForComparison},
	{Fault: engine.FindsNullInEmptyUnion, inBlock: findsNullInEmptyUnion},
	{Fault: engine.RoundsBoundOfExtreme, inBlock: roundsBoundOfExtreme},
	{Fault: engine.RoundsParameterOfOuterJoin, inBlock: roundsParameterOfOuterJoin},
	{Fault: engine.RepeatsDistinctAverage, inBlock: repeatsDistinctAverage},
	{Fault: engine.RegroupsLateralExpression, inBlock: regroupsLateralExpression},
	{Fault: engine.SortsRollupByName, inBlock: sortsRollupByName},
	{Fault: engine.PushesSelectedConjunction, inBlock: pushesSelectedConjunction},

	{Fault: engine.RoundsInLookup, inNode: roundsInLookup},
	{Fault: engine.RoundsRange, inNode: roundsRange},
	{Fault: engine.MatchesOtherType, inNode: matchesOtherType},
	{Fault: engine.LimitsExistsToNothing, inNode: limitsExistsToNothing},
	{Fault: engine.RangesOverMixedBounds, inNode: rangesOverMixedBounds},
	{Fault: engine.ComparesBigintAsDouble, inNode: comparesBigintAsDouble},
	{Fault: engine.ComparesBelowLastStep, inNode: comparesBelowLastStep},
	{Fault: engine.ComparesWithBareNull, inNode: comparesWithBareNull},
	{Fault: engine.ExcludesFilteredGroups, inBlock: excludesFilteredGroups},
	{Fault: engine.MatchesMergedExpression, inNode: matchesMergedExpression},
	{Fault: engine.StoresMatchedTime, inNode: storesMatchedTime},
	{Fault: engine.LooksUpRowInDerived, inBlock: looksUpRowInDerived},
	{Fault: engine.AggregatesMergedSubquery, inNode: aggregatesMergedSubquery},
	{Fault: engine.PushesUnsignedParameter, inNode: pushesUnsignedParameter},
	{Fault: engine.PushesMixedParameters, inBlock: pushesMixedParameters},
	{Fault: engine.PushesToUnlikeBranch, inBlock: pushesToUnlikeBranch},
	{Fault: engine.RollsUpOneRow, inBlock: rollsUpOneRow},
	{Fault: engine.ReadsSecondsOfDerived, inBlock: readsSecondsOfDerived},
	{Fault: engine.SkipsGroupsUnderOr, inBlock: skipsGroupsUnderOr},
	{Fault: engine.SplitsGroupsAfterOffset, inBlock: splitsGroupsAfterOffset},
	{Fault: engine.PushesFractionAfterParameter, inBlock: pushesFractionAfterParameter},
	{Fault: engine.FiltersStoredQuotient, inBlock: filtersStoredQuotient},
	{Fault: engine.PushesAccentToBytes, inBlock: pushesAccentToBytes},
	{Fault: engine.PushesTextToZerofill, inBlock: pushesTextToZerofill},
	{Fault: engine.LimitsSearchEarly, inBlock: limitsSearchEarly},
	{Fault: engine.SumsHiddenDigits, inBlock: sumsHiddenDigits},
	{Fault: engine.SortsZeroTimestampAsNull, inBlock: sortsZeroTimestampAsNull},
	{Fault: engine.SelectsChoiceOfBits, inBlock: selectsChoiceOfBits},
	{Fault: engine.EquatesZeroDateTest, inBlock: equatesZeroDateTest},
	{Fault: engine.SemijoinsSetDifference, inNode: semijoinsSetDifference},
	{Fault: engine.CutsValueForDerived, inNode: cutsValueForDerived},
	{Fault: engine.LooksUpOddLiteral, inNode: looksUpOddLiteral},
	{Fault: engine.RefusesMatchedSubquery, inNode: refusesMatchedSubquery},
	{Fault: engine.AggregatesInvalidDate, inNode: aggregatesInvalidDate},
	{Fault: engine.JoinsOtherType, inNode: joinsOtherType},
	{Fault: engine.SearchesInIndexCondition, inNode: searchesInIndexCondition},
	{Fault: engine.RoundsCachedQuotient, inNode: roundsCachedQuotient},
	{Fault: engine.SplitsGroupsOfNull, inNode: splitsGroupsOfNull},
	{Fault: engine.ChoosesTimeOrString, inNode: choosesTimeOrString},
	{Fault: engine.RepeatsRowsOfSemijoin, inNode: repeatsRowsOfSemijoin},
	{Fault: engine.ListsRowsWithoutSign, inNode: listsRowsWithoutSign},
	{Fault: engine.ComparesComputedTime, inNode: comparesComputedTime},
	{Fault: engine.ComparesComputedWithNumber, inNode: comparesComputedWithNumber},
	{Fault: engine.ReadsTotalAsDate, inNode: readsTotalAsDate},
	{Fault: engine.ChecksOnlyStoredDate, inNode: checksOnlyStoredDate},
	{Fault: engine.ChoosesDateOrNumber, inNode: choosesDateOrNumber},
	{Fault: engine.CastsOnlyStoredDate, inNode: castsOnlyStoredDate},
	{Fault: engine.TakesExtremeOfCoded, inNode: takesExtremeOfCoded},
	{Fault: engine.AveragesWeeks, inNode: averagesWeeks},
	{Fault: engine.LooksUpPaddedString, inNode: looksUpPaddedString},
	{Fault: engine.FiltersDateOfString, inBlock: filtersDateOfString},
	{Fault: engine.RangesByHaving, inBlock: rangesByHaving},
	{Fault: engine.SortsByTimestampSubquery, inBlock: sortsByTimestampSubquery},
	{Fault: engine.SubstitutesGeneratedColumn, inBlock: substitutesGeneratedColumn},
	{Fault: engine.FoldsEarlyTimestamp, inNode: foldsEarlyTimestamp},
	{Fault: engine.ResumesSearch, inNode: resumesSearch},
	{Fault: engine.CutsStringToDate, inNode: cutsStringToDate},
	{Fault: engine.SignsUnsignedTotal, inNode: signsUnsignedTotal},
	{Fault: engine.BuildsJSONOfComputed, inNode: buildsJSONOfComputed},
	{Fault: engine.HashesWideInteger, inNode: hashesWideInteger},
	{Fault: engine.TakesBitsOfComputedFloat, inNode: takesBitsOfComputedFloat},
	{Fault: engine.MatchesSelectedConstant, inNode: matchesSelectedConstant},
	{Fault: engine.IndexesLocalTime, inNode: indexesLocalTime},
	{Fault: engine.ExcludesPartOfDay, inNode: excludesPartOfDay},
	{Fault: engine.ComparesStaleDistinctTotal, inNode: comparesStaleDistinctTotal},
	{Fault: engine.PropagatesSpelledTime, inStatement: propagatesSpelledTime},
	{Fault: engine.RoundsStreamedAverage, inBlock: roundsStreamedAverage},
	{Fault: engine.CutsYearToByte, inStatement: cutsYearToByte},
	{Fault: engine.ReadsAverageAsDouble, inBlock: readsAverageAsDouble},
	{Fault: engine.ComparesRepeatedHour, inNode: comparesRepeatedHour},
	{Fault: engine.MergesRepeatedHour, inStatement: mergesRepeatedHour},
	{Fault: engine.ReadsStreamedExtreme, inBlock: readsStreamedExtreme},
	{Fault: engine.SortsLongKeys, inBlock: sortsLongKeys},
	{Fault: engine.MatchesPrefixOnly, inNode: matchesPrefixOnly},
	{Fault: engine.PushesParameterOfSharedCTE, inStatement: pushesParameterOfSharedCTE},
	{Fault: engine.MatchesQuotientInSubquery, inBlock: matchesQuotientInSubquery},
	{Fault: engine.PropagatesMemberAsNumber, inNode: propagatesMemberAsNumber},
	{Fault: engine.MiscountsSetDifference, inStatement: miscountsSetDifference},
	{Fault: engine.TestsMergedRowEarly, inStatement: testsMergedRowEarly},
	{Fault: engine.EquatesTwoSpellings, inStatement: equatesTwoSpellings},
	{Fault: engine.ReadsSetAsEarlierNumber, inNode: readsSetAsEarlierNumber},
	{Fault: engine.KeepsNullOfGroupedTimestamp, inNode: keepsNullOfGroupedTimestamp},
	{Fault: engine.LooksUpOneRowOfUnion, inNode: looksUpOneRowOfUnion},
	{Fault: engine.SpellsUnitedFloat, inStatement: spellsUnitedFloat},
	{Fault: engine.TakesOneNullOfUniqueKey, inBlock: takesOneNullOfUniqueKey},
	{Fault: engine.CachesExtremeOfUnion, inNode: cachesExtremeOfUnion},
	{Fault: engine.PushesToOtherCollation, inBlock: pushesToOtherCollation},
	{Fault: engine.WindowsRollup, inBlock: windowsRollup},
	{Fault: engine.ComparesWithMixedUnion, inNode: comparesWithMixedUnion},
	{Fault: engine.ReadsOuterKeyUnderOr, inNode: readsOuterKeyUnderOr},
	{Fault: engine.SpellsUnitedNumber, inBlock: spellsUnitedNumber},
	{Fault: engine.RepeatsGroupsOfExtreme, inBlock: repeatsGroupsOfExtreme},
	{Fault: engine.HashesRoundedQuotient, inBlock: hashesRoundedQuotient},
	{Fault: engine.SplitsGroupsAfterOuterJoin, inBlock: splitsGroupsAfterOuterJoin},
	{Fault: engine.TakesRowTestForNotNull, inNode: takesRowTestForNotNull},
	{Fault: engine.RetypesNestedSet, inStatement: retypesNestedSet},
	{Fault: engine.WindowsTwiceMergedNull, inBlock: windowsTwiceMergedNull},
	{Fault: engine.MissesConvertedGroupKey, inBlock: missesConvertedGroupKey},
	{Fault: engine.TestsFirstOfListedKeys, inBlock: testsFirstOfListedKeys},
	{Fault: engine.WidensStoredQuotient, inStatement: widensStoredQuotient},
	{Fault: engine.RepeatsGroupsPerRange, inBlock: repeatsGroupsPerRange},
	{Fault: engine.MisreadsRangeOfExtreme, inBlock: misreadsRangeOfExtreme},
	{Fault: engine.MixesDirectionsInRange, inBlock: mixesDirectionsInRange},
	{Fault: engine.SharesRangeOfMiddlePart, inBlock: sharesRangeOfMiddlePart},
	{Fault: engine.SkipsInDynamicRange, inBlock: skipsInDynamicRange},
	{Fault: engine.SortsByReplacedRange, inBlock: sortsByReplacedRange},
	{Fault: engine.PushesToBranchCollation, inBlock: pushesToBranchCollation},
	{Fault: engine.TakesTruthTestToRejectNull, inStatement: takesTruthTestToRejectNull},
	{Fault: engine.TakesNullGroupForZero, inBlock: takesNullGroupForZero},
	{Fault: engine.SplitsNullTimes, inBlock: splitsNullTimes},
	{Fault: engine.WrapsBound, inNode: wrapsBound},
	{Fault: engine.ComparesMissingRowsValue, inBlock: comparesMissingRowsValue},
	{Fault: engine.TestsOneSpellingOfGroup, inBlock: testsOneSpellingOfGroup},
	{Fault: engine.SparesUnsignedDifference, inBlock: sparesUnsignedDifference},
	{Fault: engine.MergesSemijoinIntoSemijoin, inNode: mergesSemijoinIntoSemijoin},
}

// ServerFault names a construct of the statement that the servers answer
// wrongly under some plans, or is empty. Any rewrite could change that answer.
func ServerFault(statement *query.Statement) string {
	if fault := SnapshotFault(statement); fault != "" {
		return fault
	}
	statement = asServerSees(statement)
	views := []faultView{newFaultView(statement)}
	// The parts of a form can lie on both sides of a derived table that the server merges or filters, or of an outer join that it makes inner.
	if simplified := asSimplified(statement); simplified != nil {
		views = append(views, newFaultView(simplified))
	}
	if pushed := asPushedDown(views[len(views)-1].Statement); pushed != nil {
		views = append(views, newFaultView(pushed))
	}
	for _, f := range faults {
		if statement.Server.Has(f.Trait) && slices.ContainsFunc(views, f.isIn) {
			return f.Form
		}
	}
	return ""
}

// faultView is a statement with its blocks and expressions at any depth.
type faultView struct {
	*query.Statement
	blocks []*query.Select
	nodes  []query.Expr
}

func newFaultView(statement *query.Statement) faultView {
	view := faultView{Statement: statement}
	collect := func(node query.Expr) bool {
		view.nodes = append(view.nodes, node)
		return true
	}
	query.EachSelect(statement.Root, func(block *query.Select) {
		view.blocks = append(view.blocks, block)
		block.EachExpr(func(place *query.Expr) { query.Walk(*place, collect) })
	})
	return view
}

func (f fault) isIn(view faultView) bool {
	return f.inStatement != nil && f.inStatement(view.Statement) ||
		f.inBlock != nil && slices.ContainsFunc(view.blocks, func(block *query.Select) bool { return f.inBlock(view.Context, block) }) ||
		f.inNode != nil && slices.ContainsFunc(view.nodes, func(node query.Expr) bool { return f.inNode(view.Context, node) })
}

// asTest returns e if it applies the operator, with or without NOT. An index serves both.
func asTest(e query.Expr, operator query.Operator) (*query.Op, bool) {
	op, ok := e.(*query.Op)
	return op, ok && op.Operator == operator
}

// isComparison is true for <=>, IN and BETWEEN too.
func isComparison(op *query.Op) bool {
	return op.Operator.IsComparison() || slices.Contains([]query.Operator{query.NullSafeEq, query.In, query.Between}, op.Operator)
}

// named returns the item that an alias in HAVING or ORDER BY stands for, or else e itself.
func named(e query.Expr) query.Expr {
	if ref, ok := e.(*query.ItemRef); ok {
		return ref.Item.Expr
	}
	return e
}

// definitionsOf returns what the derived tables and unions under a column select for it, or else e itself.
func definitionsOf(e query.Expr) (found []query.Expr) {
	column := query.AsColumn(e)
	if column == nil || column.Source.Query == nil {
		return []query.Expr{e}
	}
	for _, leaf := range query.Leaves(column.Source.Query) {
		found = append(found, definitionsOf(leaf.Items[column.Index()].Expr)...)
	}
	return found
}

// anyExpr reports whether a node of the block's own expressions passes the test.
func anyExpr(block *query.Select, test func(query.Expr) bool) (found bool) {
	block.EachExpr(func(place *query.Expr) { found = found || anyNode(*place, test) })
	return found
}

func anyNode(e query.Expr, test func(query.Expr) bool) (found bool) {
	query.Walk(e, func(node query.Expr) bool {
		found = found || test(node)
		return !found
	})
	return found
}
