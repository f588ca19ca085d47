package proxy

import (
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/wire"
)

func familyOf(param wire.Param) byte { return kindOf(&session.Column{Type: byte(param.Type)}).family }

// followTypes notes the types of the client's parameters, and reports whether the twin
// meets each change as the original would. MySQL 8 goes on reading a string as a number
// once a marker has had one, until another marker has it prepare the statement again: by a new
// type, or by a string that spells another kind of time. So the twin must have every marker.
func (t *twin) followTypes(p *prepared, rewrite *Rewrite) bool {
	changed := false
	for i, param := range p.execution.Params[:p.markers] {
		if family := familyOf(param); !param.Null && family != t.types[i] {
			changed, t.types[i] = true, family
		}
	}
	if !changed {
		return true
	}
	for i := range p.markers {
		if !slices.ContainsFunc(rewrite.Params, func(mapped sqltext.Param) bool { return mapped.Source == i }) {
			return false
		}
	}
	return p.lastRun == t
}

// keepsType reports whether MySQL 8 may convert a value to the type that its marker has had, instead of preparing the statement again.
func keepsType(had, family byte) bool {
	return had != 0 && had != family && (had != mysql.MYSQL_TYPE_LONGLONG || family == mysql.MYSQL_TYPE_STRING)
}

// noteOwnTypes follows the types that the client's own statement has had.
func (p *prepared) noteOwnTypes() {
	for i, param := range p.execution.Params[:min(p.markers, len(p.execution.Params))] {
		if family := familyOf(param); !param.Null && family != mysql.MYSQL_TYPE_STRING {
			if p.ownTypes == nil {
				p.ownTypes = make([]byte, p.markers)
			}
			if !keepsType(p.ownTypes[i], family) {
				p.ownTypes[i] = family
			}
		}
	}
}

// convertsParameter reports whether the client's own statement may read a value as an earlier one's type, where a twin would not.
func (p *prepared) convertsParameter() bool {
	for i, had := range p.ownTypes {
		if param := p.execution.Params[i]; !param.Null && keepsType(had, familyOf(param)) {
			return true
		}
	}
	return false
}
