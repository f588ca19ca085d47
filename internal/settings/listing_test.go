package settings

import (
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// listing is a section with the settings that are directly in it.
type listing struct {
	key
	settings []key
}

// listings returns the defaults by section, the top level first.
func listings() []*listing {
	defaults := Default()
	all := []*listing{{}}
	byName := map[string]*listing{"": all[0]}
	for _, k := range defaults.keys() {
		switch {
		case !k.isSection():
			byName[k.section()].settings = append(byName[k.section()].settings, k)
		case byName[k.name] == nil:
			byName[k.name] = &listing{key: k}
			all = append(all, byName[k.name])
		}
	}
	return all
}

// exampleFile returns a settings file that has every setting, commented out at its default.
func exampleFile() string {
	var out strings.Builder
	out.WriteString("# Every setting at its default. To change one, remove the # before its name.\n" +
		"# The account's password comes from " + passwordVariable + " or password_file.\n" +
		"# `make generate` writes this file.\n")
	for _, section := range listings() {
		indent := strings.Repeat("  ", strings.Count(section.name, "."))
		if section.name != "" {
			fmt.Fprintf(&out, "\n%s%s%s:", comment(indent, section.help), indent, lastPart(section.name))
			indent += "  "
		}
		for _, k := range section.settings {
			fmt.Fprintf(&out, "\n%s%s#%s: %s\n", comment(indent, k.help), indent, lastPart(k.name), k.yaml())
		}
	}
	return out.String()
}

// referenceTables returns the reference of every setting, in Markdown.
func referenceTables() string {
	var out strings.Builder
	for _, section := range listings() {
		if section.name == "" {
			out.WriteString("## Top level\n\n")
		} else {
			fmt.Fprintf(&out, "\n## %s\n\n", section.name)
		}
		if section.help != "" {
			out.WriteString(section.help + "\n\n")
		}
		out.WriteString("| Setting | Default | Meaning |\n|---|---|---|\n")
		for _, k := range section.settings {
			fmt.Fprintf(&out, "| `%s` | `%s` | %s |\n", k.name, k.yaml(), markdown(k.help))
			for _, field := range k.entryFields() {
				fmt.Fprintf(&out, "| `%s` | | %s |\n", field.name, markdown(field.help))
			}
		}
	}
	return out.String()
}

func markdown(text string) string { return strings.NewReplacer("|", `\|`, "*", `\*`).Replace(text) }

// entryFields lists the fields of each entry, if the setting is a list of records.
func (k key) entryFields() []key {
	if k.value.Kind() != reflect.Slice || k.value.Type().Elem().Kind() != reflect.Struct {
		return nil
	}
	return appendKeys(nil, k.name+"[]", reflect.Zero(k.value.Type().Elem()))
}

var plainWord = regexp.MustCompile(`^[a-z0-9][a-z0-9_.:]*$`)

// yaml spells the value as a settings file would.
func (k key) yaml() string {
	text := k.text()
	switch {
	case k.value.Kind() == reflect.Slice && k.value.Len() == 0:
		return "[]"
	case k.value.Kind() == reflect.Slice:
		return `["` + strings.ReplaceAll(text, ",", `", "`) + `"]`
	case k.value.Kind() == reflect.String && !plainWord.MatchString(text):
		return strconv.Quote(text)
	case k.value.Type() == reflect.TypeFor[time.Duration]():
		return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(text)
	}
	return text
}

// comment wraps text into YAML comment lines.
func comment(indent, text string) string {
	const width = 80
	var out, line string
	for word := range strings.FieldsSeq(text) {
		if line != "" && len(line)+1+len(word) > width {
			out, line = out+line+"\n", ""
		}
		if line == "" {
			line = indent + "#"
		}
		line += " " + word
	}
	if line != "" {
		out += line + "\n"
	}
	return out
}

// section returns the name of the section that holds the key, or "".
func (k key) section() string { return k.name[:max(strings.LastIndexByte(k.name, '.'), 0)] }
