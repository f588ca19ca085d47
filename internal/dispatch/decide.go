package dispatch

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/session"
)

// shapeOf returns the shape of a call that has no decision yet.
func (d *Dispatcher) shapeOf(request *optimizer.Request, database string) *registry.Shape {
	digest := request.Digest(database)
	shape := d.registry.Find(digest)
	if shape == nil || shape.Text() == "" {
		shape = d.registry.Open(registry.Identity{Digest: digest, Database: database, Text: request.Redacted()})
	}
	inherit(shape, request, database)
	return shape
}

// inherit is for every call that may be rewritten, since format 1 gave some literals a digest of their own.
func inherit(shape *registry.Shape, request *optimizer.Request, database string) {
	shape.Inherit(func() string {
		sum := sha256.Sum256([]byte(database + "\x00" + request.Redacted()))
		return hex.EncodeToString(sum[:8])
	})
}

// decideFor plans a call with its shape's proven recipes among the candidates, and tells the shape what came of it.
func (d *Dispatcher) decideFor(shape *registry.Shape, request *optimizer.Request, conn session.Conn) (decision *optimizer.Decision, hit bool) {
	start := time.Now()
	known := optimizer.Known{Revision: shape.Revision()}
	known.Recipes, known.SkipSearch = shape.WithLent(shape.Replayable())
	known.Footprints = shape.HasManyDatabases()
	decision, hit = d.optimizer.DecideWith(request, conn, known)
	if !hit {
		shape.NotePlanned(registry.Planned{
			Offer: &decision.Offer, Refusal: decision.Refusal, Lapsed: decision.Lapsed, Took: time.Since(start),
			SkippedSearch: known.SkipSearch, Uninformed: decision.AwaitsStatistics || decision.Reason != optimizer.NoRewrite,
		})
	}
	return decision, hit
}
