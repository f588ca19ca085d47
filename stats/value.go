package stats

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"unicode/utf8"
)

// Value is a column's value as the server prints it. In JSON it is a string,
// a number, or {"hex": "..."} for bytes that are not UTF-8.
type Value string

type hexValue struct {
	Hex string `json:"hex"`
}

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(v)) {
		return json.Marshal(string(v))
	}
	return json.Marshal(hexValue{hex.EncodeToString([]byte(v))})
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(data []byte) error {
	switch {
	case data[0] == '"':
		return json.Unmarshal(data, (*string)(v))
	case data[0] == '-' || isDigit(data[0]):
		*v = Value(data)
		return nil
	case data[0] == '{':
		var wrapped hexValue
		if err := json.Unmarshal(data, &wrapped); err != nil {
			return err
		}
		raw, err := hex.DecodeString(wrapped.Hex)
		*v = Value(raw)
		return err
	}
	return errors.New(`a value must be a string, a number or {"hex": "..."}`)
}
