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
// once a marker has had one, until another marker's new type has it prepare the statement again.
func (t *twin) followTypes(p *prepared, rewrite *Rewrite) (inStep bool) {
	inStep = true
	for i, param := range p.execution.Params[:p.markers] {
		family := familyOf(param)
		if param.Null || family == t.types[i] {
			continue
		}
		carried := slices.ContainsFunc(rewrite.Params, func(mapped sqltext.Param) bool { return mapped.Source == i })
		inStep = inStep && carried && p.lastRun == t
		t.types[i] = family
	}
	return inStep
}


func (p *prepared) noteTypedMarkers() {
	for i, param := range p.execution.Params[:min(p.markers, len(p.execution.Params))] {
		if !param.Null && familyOf(param) != mysql.MYSQL_TYPE_STRING {
			if at, known := slices.BinarySearch(p.typedMarkers, i); !known {
				p.typedMarkers = slices.Insert(p.typedMarkers, at, i)
			}
		}
	}
}

// hasStringForTypedMarker reports whether the client's own statement may read a string as a number or a date, where a twin would not.
func (p *prepared) hasStringForTypedMarker() bool {
	return slices.ContainsFunc(p.typedMarkers, func(i int) bool {
		param := p.execution.Params[i]
		return !param.Null && familyOf(param) == mysql.MYSQL_TYPE_STRING
	})
}
