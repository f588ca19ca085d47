package settings

import (
	"reflect"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// keyAnnotation marks a flag with the name of the setting that it sets.
const keyAnnotation = "setting"

// AddFlag adds a flag that sets the setting called name, with that setting's
// default and help. It panics if there is no such setting.
func AddFlag(flags *pflag.FlagSet, flag, name string) {
	defaults := Default()
	for _, k := range defaults.leaves() {
		if k.name != name {
			continue
		}
		usage := strings.TrimSuffix(k.help, ".")
		added := flags.VarPF(&flagValue{text: k.text(), kind: k.typeName()}, flag, "", usage)
		added.Annotations = map[string][]string{keyAnnotation: {name}}
		if k.value.Kind() == reflect.Bool {
			added.NoOptDefVal = "true"
		}
		return
	}
	panic("no setting is called " + name)
}

// flagValue keeps the text, which is then parsed as that of any other source.
type flagValue struct{ text, kind string }

func (v *flagValue) String() string { return v.text }
func (v *flagValue) Type() string   { return v.kind }

func (v *flagValue) Set(text string) error {
	v.text = text
	return nil
}

func (k key) typeName() string {
	switch {
	case k.value.Type() == reflect.TypeFor[time.Duration]():
		return "duration"
	case k.value.Kind() == reflect.Bool:
		return "bool"
	case k.value.Kind() == reflect.Slice:
		return "list"
	case k.value.CanInt(), k.value.CanUint(), k.value.CanFloat():
		return "number"
	}
	return "text"
}

// givenFlags returns the flags that were given, by the setting that each sets.
func givenFlags(flags *pflag.FlagSet) map[string]*pflag.Flag {
	given := map[string]*pflag.Flag{}
	flags.VisitAll(func(flag *pflag.Flag) {
		if names := flag.Annotations[keyAnnotation]; flag.Changed && names != nil {
			given[names[0]] = flag
		}
	})
	return given
}
