package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

// testdata/format1.db was written by the last release of format 1, in auto mode
// over testdata/upgrade.sql. Its quarantine came from a trusted foreign key with an orphan.
func TestAStoreOfFormat1StillTakesEffect(t *testing.T) {
	binary, err := buildOnce()
	must(t, err)
	setup, err := os.ReadFile("testdata/upgrade.sql")
	must(t, err)
	stored, err := os.ReadFile("testdata/format1.db")
	must(t, err)
	testdb.EachFlavor(t, func(t *testing.T, flavor testdb.Flavor) {
		t.Parallel()
		db := testdb.Shared(t, flavor).NewNamedDB(t, "pwupgrade")
		db.Exec(t, strings.Split(strings.TrimSpace(string(setup)), "\n")...)
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "verdicts.db"), stored, 0o600))
		// The first start migrates the file. The second would send every rewrite that nothing holds back.
		for start, flags := range [][]string{nil, {"--mode=rewrite", "--force"}} {
			proxy := binary.Serve(t, db.Login, append(flags, "--state-dir", dir), []string{"PLANWRIGHT_RULES_TRUST_FOREIGN_KEYS=true"})
			p := (&rig{DB: db, proxy: proxy}).connect(t)
			for _, c := range []struct {
				sql       string
				state     registry.State
				rewritten uint64
			}{
				{"SELECT * FROM (SELECT id, g FROM recent UNION ALL SELECT id, g FROM archive) u ORDER BY id DESC LIMIT 5", registry.Promoted, 1},
				{"SELECT DISTINCT id FROM recent WHERE id IN (2, 4, 6)", registry.Pinned, 1},
				{"SELECT DISTINCT id, g FROM recent WHERE id < 9", registry.Blocked, 0},
				{`SELECT DISTINCT id, s FROM recent WHERE s <> 'Café\'s' AND id < 9`, registry.Blocked, 0},
				{"SELECT r.id FROM recent r JOIN digits d ON d.n = r.g WHERE r.id < 9", registry.Quarantined, 0},
			} {
				shape, err := proxy.ShapeOf(t.Context(), func() error {
					p.same(c.sql)
					return p.proxied.Exec("DO 0")
				})
				if must(t, err); shape.State != c.state || shape.RewrittenCalls != c.rewritten*uint64(start+1) {
					t.Errorf("%q: the first call left %+v", flags, shape)
				}
			}
			proxy.Stop()
		}

		// That release cut a text short at such a literal. Its block holds even if another has had the shape planned.
		must(t, os.WriteFile(filepath.Join(dir, "verdicts.db"), stored, 0o600))
		p := serve(t, db, "--force", "--state-dir", dir).connect(t)
		p.rewritten(`SELECT DISTINCT id, s FROM recent WHERE s <> 'Café' AND id < 9`)
		p.leftAlone(`SELECT DISTINCT id, s FROM recent WHERE s <> 'Café\'s' AND id < 9`)
	})
}
