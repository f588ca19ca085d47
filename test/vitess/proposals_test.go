package vitess_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/registry"
)

// settleProposal calls with ever new values until the proposal's state or proof has the wanted words.
func (r *rig) settleProposal(shape, proposed, want string) {
	r.t.Helper()
	route := "/api/queries/" + r.call(fmt.Sprintf(shape, 1)).Digest + "/proposals"
	_, err := r.Call(r.t.Context(), http.MethodPost, route, fmt.Sprintf(`{"sql": %q}`, proposed))
	must(r.t, err)
	var listed []byte
	for n, deadline := 2, time.Now().Add(time.Minute); !strings.Contains(string(listed), want); n++ {
		if time.Now().After(deadline) {
			r.t.Fatalf("got %s, want %s", listed, want)
		}
		r.call(fmt.Sprintf(shape, n))
		time.Sleep(100 * time.Millisecond)
		listed, err = r.Get(r.t.Context(), route)
		must(r.t, err)
	}
}

func TestAProposalIsHeldToVtgatesFaults(t *testing.T) {
	r := startProxy(t, shop)
	r.settleProposal("SELECT id, total FROM orders WHERE CONCAT(id) = '%d'", "SELECT id, total FROM orders WHERE id = :1", "sharding key")
	r.settleProposal("SELECT COUNT(DISTINCT product_id) AS n FROM web_sales WHERE id > %d",
		"SELECT COUNT(product_id) AS n FROM (SELECT DISTINCT product_id FROM web_sales WHERE id > :1) t", "would have")
	r.settleProposal("SELECT order_id, price FROM lineitem WHERE order_id * line_no DIV line_no = %d",
		"SELECT order_id, price FROM lineitem WHERE order_id = :1", string(registry.Promoted))
}
