package settings

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write the settings' reference")

const tablesMark = "<!-- `make generate` writes the rest of this page. -->\n\n"

func TestReferenceIsCurrent(t *testing.T) {
	const page, example = "../../docs/settings.md", "../../configs/planwright.yaml"
	content, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	introduction, _, _ := strings.Cut(string(content), tablesMark)
	for path, want := range map[string]string{page: introduction + tablesMark + referenceTables(), example: exampleFile()} {
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := os.ReadFile(path); string(got) != want {
			t.Errorf("%s is out of date: run make generate (%v)", path, err)
		}
	}
}

func TestExampleHoldsTheDefaults(t *testing.T) {
	uncommented := regexp.MustCompile(`(?m)^( *)#(\w)`).ReplaceAllString(exampleFile(), "$1$2")
	for _, content := range []string{exampleFile(), uncommented} {
		if changed := Changed(Default(), mustLoad(t, content)); changed != nil {
			t.Errorf("the example changes %v", changed)
		}
	}
}

func TestEverySettingHasHelpAndAVariableOfItsOwn(t *testing.T) {
	defaults := Default()
	owners := map[string]string{}
	for _, k := range defaults.leaves() {
		if k.help == "" {
			t.Errorf("%s has no help tag", k.name)
		}
		if owner, taken := owners[k.variable()]; taken {
			t.Errorf("%s and %s share %s", owner, k.name, k.variable())
		}
		owners[k.variable()] = k.name
	}
}

func TestShippedSettingsAreValid(t *testing.T) {
	for _, path := range []string{"configs/shadow.yaml", "configs/production.yaml", "bench/workload/opt-ins.yaml"} {
		content, err := os.ReadFile(filepath.Join("../..", path))
		if err != nil {
			t.Fatal(err)
		}
		// The password's file has to exist.
		text := regexp.MustCompile(`(?m)^(\w*password_file): .*`).ReplaceAllString(string(content), "$1: "+os.DevNull)
		if changed := Changed(Default(), mustLoad(t, text)); changed == nil {
			t.Errorf("%s sets nothing", path)
		}
	}
}
