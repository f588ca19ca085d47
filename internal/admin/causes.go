package admin

import (
	"cmp"
	"strings"

	"github.com/planwright/planwright/internal/registry"
)

// cause says in plain sentences why a shape's clients get no rewrite.
type cause struct {
	Why  string `json:"why"`
	Next string `json:"next"`
	// Manual is a page under /manual/.
	Manual string `json:"manual"`
}

const (
	handsOff     = "promises.md#in-doubt-hands-off"
	addOrPropose = "Add an index if one is advised, or propose a rewrite of your own."
	addAnIndex   = "Add an index if one is advised, or change the statement in the application."
	wait         = "Nothing: it is looked at again by itself."
)

// causes are by a shape's state where that settles it, and otherwise by the reason of its last call.
var causes = map[string]cause{
	"passthrough": {"The proxy is in passthrough mode, and looks at no statement.", "Change the mode to auto.", "rollout.md#controls"},
	"shadow_mode": {"It has a rewrite, but in shadow mode clients always get the original.", "Change the mode to auto once you trust the comparisons.", "shadow.md"},
	"blocked":     {"An operator has blocked its rewrite.", "Reset it to allow the rewrite again.", "rollout.md#controls"},
	"quarantined": {"A rewrite gave another answer than the original, so it is never sent.",
		"If that was your proposal, withdraw it. Otherwise report the statement and its tables as a fault.", "rollout.md#when-something-looks-wrong"},
	"proving":     {"It has a rewrite, which is not proven yet.", "Wait for more calls, or press Prove to have it compared first.", "shadow.md#what-a-promotion-takes"},
	"rejected":    {"It has a rewrite, but comparisons showed no clear gain.", addOrPropose, "shadow.md#what-a-promotion-takes"},
	"demoted":     {"Its rewrite was in use, and was withdrawn when it stopped doing better.", "Press Prove to measure it again, or add an index if one is advised.", "shadow.md#when-a-recipe-turns-slow"},
	"turned_slow": {"Its rewrite turned slow, so clients get the original while the two are compared.", wait, "shadow.md#when-a-recipe-turns-slow"},
	"rule_off":    {"Its rewrite needs a rule that is switched off.", "Switch the rule on under Rules.", "rollout.md#controls"},
	"fallback": {"Its rewrite could not be used for the last call, so the client got the original's answer.",
		"Nothing, unless it keeps happening: then block the shape.", "compatibility.md#when-a-rewritten-statement-fails"},
	"measured_slower":    {"Its rewrite was measured slower than the original.", addOrPropose, "shadow.md#what-a-promotion-takes"},
	"found_rows_follows": {"Clients call FOUND_ROWS() after it, for which the original has to run anyway.", "Count the rows with a query of its own.", "compatibility.md"},
	"opaque_view":        {"It reads a view that may hide a side effect, so it is left alone.", "Grant the proxy's account SHOW VIEW, if it lacks that.", "promises.md#in-doubt-hands-off"},

	"write":           {"It is a write, and writes are never rewritten.", addAnIndex, "promises.md#the-same-answer"},
	"no_rewrite":      {"No rule or hint is expected to make it faster with the present indexes.", addOrPropose, "proposals.md"},
	"not_planned_yet": {"It has not been planned yet.", wait, "shadow.md#load-on-the-server"},
	"side_effect":     {"It takes locks, uses a variable or has another side effect, so it is sent as it is.", addAnIndex, handsOff},
	"function":        {"It calls a function that the rules do not know, or whose result can change.", addOrPropose, handsOff},
	"unsupported":     {"It uses a form of SQL that the rules leave alone.", addOrPropose, handsOff},
	"syntax":          {"The proxy's parser does not accept it.", "If the server runs it, propose a rewrite of your own.", "proposals.md"},
	"unknown_table":   {"It names a table that the proxy's account does not see.", "Grant that account SELECT and SHOW VIEW on the table.", "statistics.md#the-catalog"},
	"unknown_column":  {"It names a column that the proxy's account does not see.", "Grant that account SELECT on the whole table.", "statistics.md#the-catalog"},
	"ambiguous":       {"One of its names could mean more than one thing.", "Qualify the name in the application, or propose a rewrite of your own.", handsOff},
	"too_complex":     {"It is too large to plan in time.", addOrPropose, "limits.md#statements-and-results"},
	"too_long":        {"It is longer than the proxy considers.", "Raise optimizer.max_length, or send it in parts.", "limits.md#statements-and-results"},
	"session_state": {"The client's session has a setting under which nothing is rewritten.",
		"Look the setting up in the manual, and drop it if the application can do without.", "compatibility.md#sessions-that-are-left-alone"},
	"too_many_variants":    {"Too many of its values each need a plan of their own.", "Give its computed columns aliases, so that no value names one.", handsOff},
	"gateway_directive":    {"It has a directive for vtgate.", "Drop the directive if the application can do without.", "vitess.md#what-is-left-alone"},
	"temporary_table":      {"A temporary table of the client's hides one of its tables.", addAnIndex, "definitions.md"},
	"definition_changed":   {"One of its tables has just been altered.", wait, "definitions.md"},
	"other_server":         {"Its last client was on another server than the proxy's own connections, as after a failover.", "Have the application reconnect.", "failover.md"},
	"unverified":           {"The definitions of its tables could not be checked in time, or with the client's grants.", wait, "definitions.md"},
	"original_fails":       {"The server refuses the statement itself.", "Paste it into Explain to see the server's error.", "explain.md"},
	"rewrite_rejected":     {"The server refuses its rewrite, or would give it other columns.", addOrPropose, "promises.md#the-same-answer"},
	"set_aside":            {"Its rewrite failed on a client's connection, and rests for some minutes.", wait, "compatibility.md#when-a-rewritten-statement-fails"},
	"internal_error":       {"Planning it failed.", "Report the fault, with the line in the proxy's log.", handsOff},
	"connection_fault":     {"The client's connection failed while it was being planned.", wait, handsOff},
	"multi_statement":      {"It was sent together with other statements.", "Send it on its own.", "compatibility.md#the-protocol"},
	"locked_tables":        {"It runs under LOCK TABLES, where nothing is rewritten.", addAnIndex, "compatibility.md#session-state"},
	"transaction_settings": {"It is the first statement after SET TRANSACTION, which planning would use up.", "Set the level for the session, or send BEGIN first.", "compatibility.md#session-state"},
	"parameters":           {"The proxy could not read its parameters.", addAnIndex, "compatibility.md#prepared-statements"},
}

// causeOf returns nil if clients get a rewrite.
func causeOf(s *registry.Summary) *cause {
	if s.InUse {
		return nil
	}
	found := cmp.Or(causes[s.Obstacle], cause{"It was sent as it is, for the reason " + s.Obstacle + ".", addAnIndex, handsOff})
	if s.Obstacle == registry.ReasonWrite && strings.HasSuffix(s.Text, " ...") { // an INSERT without its rows
		found.Next = "If it matters, send more rows in each statement or transaction."
	}
	return &found
}

// shapeLine and shapeDetail are what the API shows of a shape.
type (
	shapeLine struct {
		*registry.Summary
		// Databases and States are set in a folded list.
		Databases int                    `json:"databases,omitempty"`
		States    map[registry.State]int `json:"states,omitempty"`
		Unhelped  *cause                 `json:"unhelped,omitempty"`
	}
	shapeDetail struct {
		registry.Detail
		Unhelped *cause `json:"unhelped,omitempty"`
	}
)
