package sqlstore

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/planwright/planwright/internal/registry"
)

// Attend implements registry.Roster. Members have a table of their own, so that their reports need no common lock.
func (s *Store) Attend(member registry.Member, term time.Duration) (members int, err error) {
	content, err := json.Marshal(member)
	if err != nil {
		return 0, err
	}
	statement := fmt.Sprintf("INSERT INTO planwright_members (id, expires, content) VALUES (X'%x', %s + %d, X'%x') "+
		"ON DUPLICATE KEY UPDATE expires = VALUES(expires), content = VALUES(content)", member.ID, micros, term.Microseconds(), content)
	if term == 0 {
		statement = fmt.Sprintf("DELETE FROM planwright_members WHERE id = X'%x'", member.ID)
	}
	err = s.useAgain(func() error {
		if err := s.exec(statement); err != nil {
			return err
		}
		if err := s.conn.Each("SELECT COUNT(*) FROM planwright_members WHERE expires > "+micros, func(row [][]byte) { members = int(number(row[0])) }); err != nil {
			return err
		}
		return s.sweep(members)
	})
	return members, err
}

// sweep deletes the members that died and the records that were evicted over a
// day ago. The members take turns, so that it happens about every ten minutes.
func (s *Store) sweep(members int) error {
	if time.Since(s.swept) < time.Duration(max(members, 1))*10*time.Minute {
		return nil
	}
	s.swept = time.Now()
	dayAgo := fmt.Sprint(micros, " - ", (24 * time.Hour).Microseconds())
	return s.exec("DELETE FROM planwright_members WHERE expires < "+dayAgo,
		"START TRANSACTION", "SELECT id FROM planwright_head WHERE id = 1 FOR UPDATE",
		"DELETE FROM planwright_items WHERE content IS NULL AND revision < "+dayAgo, "COMMIT")
}

// Members implements registry.Roster.
func (s *Store) Members() (members []registry.Member, err error) {
	err = s.useAgain(func() error {
		members = nil
		return s.conn.Each("SELECT content FROM planwright_members WHERE expires > "+micros, func(row [][]byte) {
			var member registry.Member
			if json.Unmarshal(row[0], &member) == nil {
				members = append(members, member)
			}
		})
	})
	return members, err
}
