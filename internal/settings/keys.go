package settings

import (
	"fmt"
	"reflect"
	"strings"
)

const envPrefix = "PLANWRIGHT_"

// key is one setting, or one section of settings, inside a Settings.
type key struct {
	// name is the dotted path, such as "shadow.budget".
	name, help string
	value      reflect.Value
}

func (k key) isSection() bool { return k.value.Kind() == reflect.Struct }

func (k key) variable() string {
	return envPrefix + strings.ToUpper(strings.ReplaceAll(k.name, ".", "_"))
}

// text spells the value as a flag or a variable would.
func (k key) text() string {
	if list, ok := reflect.TypeAssert[[]string](k.value); ok {
		return strings.Join(list, ",")
	}
	return fmt.Sprint(k.value)
}

// keys lists the sections and settings, each section before its content.
func (s *Settings) keys() []key { return appendKeys(nil, "", reflect.ValueOf(s).Elem()) }

// appendKeys gives a squashed struct the name of the section that it merges into.
func appendKeys(keys []key, section string, parent reflect.Value) []key {
	for field, value := range parent.Fields() {
		tag, tagged := field.Tag.Lookup("mapstructure")
		if !tagged || tag == "-" {
			continue
		}
		name, _, _ := strings.Cut(tag, ",")
		k := key{
			name:  strings.Trim(section+"."+name, "."),
			help:  field.Tag.Get("help"),
			value: value,
		}
		keys = append(keys, k)
		if k.isSection() {
			keys = appendKeys(keys, k.name, value)
		}
	}
	return keys
}

// leaves lists the settings without the sections.
func (s *Settings) leaves() []key {
	var leaves []key
	for _, k := range s.keys() {
		if !k.isSection() {
			leaves = append(leaves, k)
		}
	}
	return leaves
}

// Changed returns the names of the settings that differ between a and b.
func Changed(a, b Settings) []string {
	var names []string
	others := b.leaves()
	for i, k := range a.leaves() {
		if k.text() != others[i].text() {
			names = append(names, k.name)
		}
	}
	if a.Password != b.Password {
		names = append(names, "password")
	}
	if a.Dispatch.Store.Password != b.Dispatch.Store.Password {
		names = append(names, "store_password")
	}
	return names
}

// closest returns the candidate that name is most likely a slip for, or "".
func closest(name string, candidates []string) string {
	best, least := "", 3
	for _, candidate := range candidates {
		if distance := editDistance(name, candidate); distance < least {
			best, least = candidate, distance
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
