package sqlfile

import (
	"bytes"
	"regexp"
)

var (
	// banner is the three lines that a server writes whenever it opens a log.
	banner = regexp.MustCompile(`^(?:\S.*, Version: .* started with:|(?i:Tcp port): \d+.*|Time\s+Id Command\s+Argument)\s*$`)

	// blockComment is where a script may quote any line of a log.
	blockComment = regexp.MustCompile(`(?s)/\*.*?\*/`)

	// slowLogOpening is a whole heading, or the start of one after the banner.
	slowLogOpening = regexp.MustCompile(
		`(?m)^# (?:User@Host|Query_time): .*\n(?:(?:#|use ).*\n)*SET (?:\w+=\d+,)*timestamp=|Argument\s*\n# (?:Time|User@Host): `)
	slowLogEntry  = regexp.MustCompile(`^# (?:Time|User@Host|Query_time): `)
	slowLogSchema = regexp.MustCompile(`^# .*\bSchema: (\S*)(?:\s|$)`)
	slowLogClock  = regexp.MustCompile(`^SET (?:\w+=\d+,)*timestamp=[\d.]+;\s*$`)

	// MySQL stamps each entry. MariaDB stamps only the first of each second.
	generalLogEntry = regexp.MustCompile(
		`^(?:\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)\s|\d{6} [ \d]\d:\d\d:\d\d\s|\t\t) *(\d+) ([A-Z][a-z]+(?: [A-Za-z]+)?)(?:\t|\s*$)`)
	generalLogDatabase = regexp.MustCompile(`^\S*@\S* (?:as \S+ )?on (.*?) ?(?:using \S+( \S+)?)?\s*$`)
)

// isSlowLog asks for more than a "# Query_time:" line, which people paste into scripts.
func isSlowLog(head []byte) bool { return slowLogOpening.Match(head) }

// slowLog reads entries of comment lines, an optional USE, the time, and a text,
// which ends at the next entry even if a string is open. Text outside the
// entries is read too, since the file may be a script with an entry pasted in.
type slowLog struct {
	visit     func(Statement)
	database  string
	statement pending
}

func (l *slowLog) line(number int, text []byte) {
	if banner.Match(text) {
		l.end()
		return
	}
	if slowLogEntry.Match(text) {
		l.end()
	}
	if l.statement.start == 0 && l.readPreamble(text) {
		return
	}
	l.statement.addLine(number, text)
}

func (l *slowLog) readPreamble(text []byte) bool {
	if match := slowLogSchema.FindSubmatch(text); match != nil {
		l.database = string(match[1])
	} else if name, ok := usedDatabase(bytes.TrimRight(text, "; \t")); ok {
		l.database = name
		return true
	}
	return len(bytes.TrimSpace(text)) == 0 || text[0] == '#' || slowLogClock.Match(text)
}

func (l *slowLog) end() { l.statement.flush(&l.database, l.visit) }

// isGeneralLog looks past the first line, since a log's tail can start in the
// middle of a statement.
func isGeneralLog(head []byte) bool {
	for line := range bytes.Lines(head) {
		line = bytes.TrimRight(line, "\r\n")
		if banner.Match(line) {
			return true
		}
		if match := generalLogEntry.FindSubmatch(line); match != nil && (line[0] != '\t' || string(match[2]) == "Query") {
			return true
		}
	}
	return false
}

// generalLog follows each connection's default database.
type generalLog struct {
	visit      func(Statement)
	databases  map[string]string
	connection string
	statement  pending
}

func (l *generalLog) line(number int, text []byte) {
	match := generalLogEntry.FindSubmatch(text)
	if match == nil {
		if banner.Match(text) {
			l.end()
		} else if l.statement.start != 0 {
			l.statement.addLine(number, text)
		}
		return
	}
	l.end()
	l.connection = string(match[1])
	switch argument := text[len(match[0]):]; string(match[2]) {
	case "Query", "Execute": // Execute has the parameters' values written in.
		l.statement.addLine(number, argument)
	case "Init DB":
		l.databases[l.connection] = string(bytes.TrimSpace(argument))
	case "Connect", "Change user":
		if database := generalLogDatabase.FindSubmatch(argument); database != nil {
			l.databases[l.connection] = string(database[1])
		}
	case "Quit":
		delete(l.databases, l.connection)
	}
}

func (l *generalLog) end() {
	database := l.databases[l.connection]
	if l.statement.flush(&database, l.visit); database != "" {
		l.databases[l.connection] = database
	}
}
