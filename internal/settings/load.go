package settings

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/planwright/planwright/internal/registry/sqlstore"
)

const (
	// FileVariable names the settings file when no flag does.
	FileVariable     = envPrefix + "CONFIG"
	passwordVariable = envPrefix + "PASSWORD"
)

// aliases are further variables for a setting, named after its flag.
var aliases = map[string]string{"admin.listen": envPrefix + "ADMIN"}

// Load reads the settings. A flag from AddFlag beats the environment, which
// beats the file. An empty path means no file. The error names every key that
// is unknown or has a bad value.
func Load(path string, flags *pflag.FlagSet) (Settings, error) {
	loaded := Default()
	sources := viper.New()
	sources.AllowEmptyEnv(true)
	if path != "" {
		if err := readFile(sources, path); err != nil {
			return Settings{}, err
		}
	}
	problems := append(loaded.unknownKeys(sources, path), loaded.misspeltVariables()...)
	given := givenFlags(flags)
	for _, k := range loaded.leaves() {
		problems = append(problems, k.load(sources, path, given[k.name]))
	}
	if err := errors.Join(problems...); err != nil {
		return Settings{}, err
	}
	if err := errors.Join(loaded.validate(), loaded.readPasswords()); err != nil {
		return Settings{}, err
	}
	return loaded, nil
}

func (k key) load(sources *viper.Viper, origin string, flag *pflag.Flag) error {
	if variable := k.givenVariable(); variable != "" {
		sources.MustBindEnv(k.name, variable)
		origin = variable
	}
	if flag != nil {
		sources.Set(k.name, flag.Value.String())
		origin = "--" + flag.Name
	}
	if found := sources.Get(k.name); found != nil {
		if err := k.assign(found); err != nil {
			return fmt.Errorf("%s: %s %w", origin, k.name, err)
		}
	}
	return nil
}

// givenVariable passes over an empty variable, unless empty is a value of the setting's type.
func (k key) givenVariable() string {
	canBeEmpty := k.value.Kind() == reflect.String || k.value.Kind() == reflect.Slice
	for _, variable := range []string{k.variable(), aliases[k.name]} {
		if value, set := os.LookupEnv(variable); value != "" || set && canBeEmpty {
			return variable
		}
	}
	return ""
}

func readFile(sources *viper.Viper, path string) error {
	text, err := readText(path)
	if err != nil {
		return fmt.Errorf("cannot read the settings: %w", err)
	}
	format := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	if format != "json" && format != "toml" {
		format = "yaml"
	}
	sources.SetConfigType(format)
	err = sources.ReadConfig(bytes.NewReader(text))
	// To YAML a no-break space is a letter, so such a file may parse, with the wrong keys.
	if line := lineOf(noBreakSpace, text); line > 0 && (err != nil || format == "yaml") {
		return fmt.Errorf("%s: line %d has a no-break space, as text copied from a web page can; replace it with a plain space", path, line)
	}
	if line := lineOf(tabIndent, text); line > 0 && err != nil && format == "yaml" {
		return fmt.Errorf("%s: line %d is indented with a tab, which YAML does not allow; use spaces", path, line)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	return nil
}

var (
	// noBreakSpace finds one in a line's indentation, or after its key.
	noBreakSpace = regexp.MustCompile(`(?m)^[ \t-]*(?:[\w.]+:)?[\x{A0}\x{2007}\x{202F}]`)
	tabIndent    = regexp.MustCompile(`(?m)^ *\t[ \t]*[^#\s]`)
)

// lineOf returns the line of the first match, or 0.
func lineOf(pattern *regexp.Regexp, text []byte) int {
	match := pattern.FindIndex(text)
	if match == nil {
		return 0
	}
	return 1 + bytes.Count(text[:match[0]], []byte("\n"))
}

// readText reads UTF-8, or UTF-16 with a byte order mark.
func readText(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return text, err
}

func (s *Settings) unknownKeys(file *viper.Viper, path string) []error {
	var problems []error
	for _, name := range slices.Sorted(slices.Values(file.AllKeys())) {
		if problem := s.fault(name, file.Get(name) == nil); problem != "" {
			problems = append(problems, fmt.Errorf("%s: %s", path, problem))
		}
	}
	return problems
}

// fault says what is wrong with a key of the file, or returns "".
func (s *Settings) fault(name string, empty bool) string {
	if name == "store_password" {
		return "store_password cannot be set here: use " + sqlstore.PasswordVariable + " or store_password_file"
	}
	if name == "password" {
		return "password cannot be set here: use " + passwordVariable + " or password_file"
	}
	var names, misplaced []string
	for _, k := range s.keys() {
		switch {
		case k.name == name && k.isSection() && !empty:
			return name + " is a section: its settings go on indented lines below it"
		case k.name == name, !k.isSection() && strings.HasPrefix(name, k.name+"."):
			return ""
		case !k.isSection() && lastPart(k.name) == lastPart(name):
			misplaced = append(misplaced, k.name)
		}
		names = append(names, k.name)
	}
	if near := closest(name, names); near != "" {
		misplaced = []string{near}
	}
	if misplaced == nil {
		return "unknown setting " + name
	}
	return fmt.Sprintf("unknown setting %s; did you mean %s?", name, strings.Join(misplaced, " or "))
}

func lastPart(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// misspeltVariables objects only to near misses: Kubernetes gives every pod
// variables such as PLANWRIGHT_PORT once a service has that name.
func (s *Settings) misspeltVariables() []error {
	known := []string{FileVariable, passwordVariable, sqlstore.PasswordVariable}
	for _, k := range s.leaves() {
		known = append(known, k.variable(), aliases[k.name])
	}
	var problems []error
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, envPrefix) {
			continue
		}
		if near := closest(name, known); near != "" && near != name {
			problems = append(problems, fmt.Errorf("unknown variable %s; did you mean %s?", name, near))
		}
	}
	return problems
}

func (s *Settings) readPasswords() error {
	var own, shared error
	s.Password, own = readPassword(passwordVariable, "password_file", s.PasswordFile)
	store := &s.Dispatch.Store
	store.Password, shared = readPassword(sqlstore.PasswordVariable, "store_password_file", store.PasswordFile)
	return errors.Join(own, shared)
}

func readPassword(variable, setting, path string) (string, error) {
	if password := os.Getenv(variable); path == "" || password != "" {
		return password, nil
	}
	text, err := readText(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", setting, err)
	}
	return strings.TrimRight(string(text), "\r\n"), nil
}

// validate runs the Validate method of each section.
func (s *Settings) validate() error {
	var problems []error
	for _, k := range s.keys() {
		section, ok := reflect.TypeAssert[interface{ Validate() error }](k.value)
		if !ok || !k.isSection() {
			continue
		}
		if err := section.Validate(); err != nil {
			for line := range strings.SplitSeq(err.Error(), "\n") {
				problems = append(problems, errors.New(k.qualify(line)))
			}
		}
	}
	return errors.Join(problems...)
}

// qualify puts a section's name before a message about one of its settings.
func (k key) qualify(message string) string {
	if k.name == "" || strings.HasPrefix(message, k.name+".") {
		return message
	}
	subject, _, _ := strings.Cut(message, " ")
	for _, inner := range appendKeys(nil, "", k.value) {
		if inner.name == strings.TrimSuffix(subject, ":") {
			return k.name + "." + message
		}
	}
	return k.name + ": " + message
}
