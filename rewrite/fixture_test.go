package rewrite_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// A fixture file, testdata/RULE.txt, is a list of cases:
//
//	== fires: a title             or "refuses"
//	option: value                 any number of these
//	SELECT ...
//	--
//	SELECT ...                    what the rule makes of it; go test -update writes this
//
// The options are "on" (mysql or mariadb, if the verdict holds for one only),
// "with" (other rules to run beside it), "session" (a statement to run first),
// "ordered" (compare the rows in order although the text has no ORDER BY),
// "fault" (words from the name of the server's fault that must stop the rewrite),
// "error" (the code with which the original fails when it runs, though not when it is prepared)
// and those that configure knows. Lines that start with # are comments.
type fixture struct {
	title   string
	fires   bool
	options [][2]string
	sql     string
	want    string
	// head is the case as it was written, up to the expected text.
	head string
}

func (f *fixture) all(option string) (values []string) {
	for _, pair := range f.options {
		if pair[0] == option {
			values = append(values, pair[1])
		}
	}
	return values
}

func readFixtures(t *testing.T, rule string) (preamble string, fixtures []*fixture) {
	t.Helper()
	content, err := os.ReadFile("testdata/" + rule + ".txt")
	if err != nil {
		t.Fatalf("every rule needs a fixture file: %v", err)
	}
	parts := strings.Split("\n"+string(content), "\n== ")
	for _, part := range parts[1:] {
		head, want, _ := strings.Cut(part, "\n--\n")
		f := &fixture{head: strings.TrimSpace(head), want: strings.TrimSpace(want)}
		lines := strings.Split(f.head, "\n")
		verdict, title, _ := strings.Cut(lines[0], ": ")
		if verdict != "fires" && verdict != "refuses" {
			t.Fatalf("%s: a case must start with fires or refuses: %s", rule, lines[0])
		}
		f.title, f.fires = title, verdict == "fires"
		for _, line := range lines[1:] {
			name, value, isOption := strings.Cut(line, ": ")
			switch {
			case strings.HasPrefix(line, "#"):
			case isOption && f.sql == "" && !strings.Contains(name, " "):
				f.options = append(f.options, [2]string{name, value})
			default:
				f.sql = strings.TrimSpace(f.sql + "\n" + line)
			}
		}
		fixtures = append(fixtures, f)
	}
	return strings.TrimSpace(parts[0]), fixtures
}

func writeFixtures(t *testing.T, rule, preamble string, fixtures []*fixture) {
	t.Helper()
	var out strings.Builder
	if preamble != "" {
		out.WriteString(preamble + "\n\n")
	}
	for _, f := range fixtures {
		fmt.Fprintf(&out, "== %s\n", f.head)
		if f.fires {
			fmt.Fprintf(&out, "--\n%s\n", f.want)
		}
		out.WriteString("\n")
	}
	if err := os.WriteFile("testdata/"+rule+".txt", []byte(strings.TrimSpace(out.String())+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
}
