package facts

import (
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/vtgate"
)

// GatewayFault is ServerFault for what vtgate gets wrong, given its plan for the statement.
func GatewayFault(statement *query.Statement, plan *vtgate.Operator) string {
	return ""
}
