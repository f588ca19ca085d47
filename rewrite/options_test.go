package rewrite_test

import (
	"strconv"
	"testing"

	"github.com/planwright/planwright/rewrite"
)

// configure applies a fixture's option to the rules' settings.
func configure(t *testing.T, config *rewrite.Config, name, value, _ string) {
	t.Helper()
	switch name {
	case "trust_foreign_keys":
		config.TrustForeignKeys = value == "true"
	case "threshold":
		config.OrToInThreshold, _ = strconv.Atoi(value)
	default:
		t.Fatalf("unknown option %q", name)
	}
}
