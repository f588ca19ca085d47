package tenants

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/planwright/planwright/bench/internal/harness"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/internal/testkit/testproxy"
)

// reportIn makes one request, with its answer checked, and returns the report's line for that tenant.
func reportIn(t *testing.T, r *rig, tenant int) registry.Summary {
	t.Helper()
	if _, err := r.request(t.Context(), tenant, true); err != nil {
		t.Fatal(err)
	}
	shapes, err := r.proxy.Shapes(t.Context())
	for _, shape := range shapes {
		if shape.Database == r.database(tenant) && strings.Contains(shape.Text, "spent") {
			return shape
		}
	}
	t.Fatalf("tenant %d has no report: %v", tenant, err)
	return registry.Summary{}
}

func TestATenantsFirstCallIsRewrittenOnTheEvidenceOfItsLikes(t *testing.T) {
	binary := testproxy.Build(t)
	t.Setenv("PLANWRIGHT_OPTIMIZER_PLANNING_TIME", "1m") // A busy machine must not cut the search short.
	t.Setenv("PLANWRIGHT_SHADOW_BUDGET", "1")
	testdb.EachFlavor(t, func(t *testing.T, flavor testdb.Flavor) {
		const alike, blocked, tiny = 6, 7, 8
		o := options{Programs: harness.Programs{Binary: string(binary)}, addr: testdb.Shared(t, flavor).Addr, tenants: tiny + 1}
		o.others, o.sizeOf = others[:1], func(tenant int) (customers, orders int) {
			if tenant == tiny {
				return 8, 10
			}
			return 100, 2000 + 10*tenant
		}
		var site harness.Site
		t.Cleanup(site.Close)
		r, err := o.open(t.Context(), &site)
		if err != nil {
			t.Fatal(err)
		}
		// A tenant that borrows becomes a witness too, once it has been compared.
		testproxy.Eventually(t, "the first tenants' proofs", func() bool {
			proven := 0
			for tenant := range alike {
				if shape := reportIn(t, r, tenant); shape.State == registry.Promoted && shape.Match > 0 {
					proven++
				}
			}
			return proven == alike
		})
		first := reportIn(t, r, alike)
		if first.Calls != 1 || first.RewrittenCalls != 1 {
			t.Errorf("a like tenant's first call was not rewritten: %+v", first)
		}
		// No further call is needed for the loan to go on.
		testproxy.Eventually(t, "the original's time in that tenant", func() bool {
			body, err := r.proxy.Get(t.Context(), "/api/queries/"+first.Digest)
			var shape registry.Summary
			return err == nil && json.Unmarshal(body, &shape) == nil && shape.State == registry.Promoted && !strings.Contains(string(body), "waits for the original")
		})
		if shape := reportIn(t, r, tiny); shape.RewrittenCalls > 0 {
			t.Errorf("a tenant with ten rows got the rewrite: %+v", shape)
		}
		if _, err := r.proxy.Call(t.Context(), http.MethodPost, "/api/queries/"+first.Digest+"/block?databases=all", ""); err != nil {
			t.Fatal(err)
		}
		if shape := reportIn(t, r, blocked); shape.RewrittenCalls > 0 || shape.State != registry.Blocked {
			t.Errorf("a new tenant escaped the block: %+v", shape)
		}
	})
}
