package settings

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/go-viper/mapstructure/v2"
	"go.yaml.in/yaml/v3"
)

// assign stores what viper found. Scalars go by way of their text, so a file
// is as strict as a flag: viper alone would take 1.5 for 1, and a duration of
// 5 for five nanoseconds.
func (k key) assign(found any) error {
	if kind := k.value.Kind(); kind == reflect.Slice || kind == reflect.Map {
		return k.assignCollection(found)
	}
	if kind := reflect.TypeOf(found).Kind(); kind == reflect.Slice || kind == reflect.Map {
		return errors.New("must be a single value")
	}
	text := fmt.Sprint(found)
	if number, ok := found.(float64); ok {
		text = strconv.FormatFloat(number, 'f', -1, 64)
	}
	if custom, ok := reflect.TypeAssert[encoding.TextUnmarshaler](k.value.Addr()); ok {
		if err := custom.UnmarshalText([]byte(text)); err != nil {
			return fmt.Errorf("is not valid: %w", err)
		}
		return nil
	}
	if expected := assignScalar(k.value, text); expected != "" {
		return fmt.Errorf("must be %s, not %q", expected, text)
	}
	return nil
}

// assignScalar returns what the text should have been, or "" if it fits.
func assignScalar(target reflect.Value, text string) (expected string) {
	trimmed := strings.TrimSpace(text)
	switch {
	case target.Type() == reflect.TypeFor[time.Duration]():
		duration, err := time.ParseDuration(trimmed)
		if err != nil {
			return "a duration with a unit, such as 500ms or 2s"
		}
		target.SetInt(int64(duration))
	case target.Kind() == reflect.Bool:
		switch strings.ToLower(trimmed) {
		case "true", "yes", "on", "1":
			target.SetBool(true)
		case "false", "no", "off", "0":
			target.SetBool(false)
		default:
			return "true or false"
		}
	case target.CanInt():
		number, err := strconv.ParseInt(trimmed, 10, target.Type().Bits())
		if err != nil {
			return "a whole number"
		}
		target.SetInt(number)
	case target.CanUint():
		number, err := strconv.ParseUint(trimmed, 10, target.Type().Bits())
		if err != nil {
			return "a whole number, 0 or more"
		}
		target.SetUint(number)
	case target.CanFloat():
		number, err := strconv.ParseFloat(trimmed, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return "a number"
		}
		target.SetFloat(number)
	default:
		target.SetString(text)
	}
	return ""
}

// assignCollection also takes text: "a,b", or YAML in brackets or braces.
func (k key) assignCollection(found any) error {
	if text, ok := found.(string); ok {
		text = strings.TrimSpace(text)
		if strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") {
			if err := yaml.Unmarshal([]byte(text), &found); err != nil {
				return fmt.Errorf("is not valid: %w", err)
			}
		} else {
			found = splitList(text)
		}
	}
	k.value.SetZero()
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
		Result:      k.value.Addr().Interface(),
		ErrorUnused: true,
		DecodeHook:  durationWithUnit,
	})
	if err == nil {
		err = decoder.Decode(found)
	}
	if err != nil {
		return fmt.Errorf("is not valid: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return nil
}

func durationWithUnit(from, to reflect.Value) (any, error) {
	if to.Type() != reflect.TypeFor[time.Duration]() {
		return from.Interface(), nil
	}
	return time.ParseDuration(fmt.Sprint(from))
}

func splitList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
