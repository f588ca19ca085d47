package shadow

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/sqltext"
)

var errParameter = errors.New("a parameter's value cannot be sent again")

// CanReplay reports whether a comparison can bind these parameters.
func CanReplay(params sqltext.Values) bool {
	for _, param := range params {
		if param.Class == sqltext.Opaque {
			return false
		}
	}
	return true
}

// argumentsOf gives the client library each parameter with its own type.
func argumentsOf(params sqltext.Values) ([]any, error) {
	arguments := make([]any, len(params))
	for i, param := range params {
		var err error
		if arguments[i], err = argumentOf(param); err != nil {
			return nil, errParameter // The cause would quote the value.
		}
	}
	return arguments, nil
}

func argumentOf(param sqltext.Value) (any, error) {
	const unsigned = 0x8000
	text, wireType := string(param.Content()), byte(param.WireType)
	switch param.Class {
	case sqltext.Null:
		return nil, nil
	case sqltext.Integer, sqltext.Unsigned:
		if param.Class == sqltext.Unsigned || param.WireType&unsigned != 0 {
			return strconv.ParseUint(text, 10, 64)
		}
		return strconv.ParseInt(text, 10, 64)
	case sqltext.Float:
		value, err := strconv.ParseFloat(text, 64)
		if wireType == mysql.MYSQL_TYPE_FLOAT {
			return float32(value), err
		}
		return value, err
	case sqltext.Decimal:
		return mysql.TypedBytes{Type: mysql.MYSQL_TYPE_NEWDECIMAL, Bytes: []byte(text)}, nil
	case sqltext.Date, sqltext.DateTime:
		encoded, err := encodeTime(text)
		return mysql.TypedBytes{Type: wireType, Bytes: encoded}, err
	case sqltext.String:
		return text, nil
	}
	return nil, errParameter
}

// encodeTime does without package time, which refuses dates such as 0000-00-00.
func encodeTime(text string) ([]byte, error) {
	var year uint16
	var month, day, hour, minute, second uint8
	var micros uint32
	date, clock, hasClock := strings.Cut(text, " ")
	_, err := fmt.Sscanf(date, "%d-%d-%d", &year, &month, &day)
	encoded := append(binary.LittleEndian.AppendUint16(nil, year), month, day)
	if err != nil || !hasClock {
		return encoded, err
	}
	clock, fraction, _ := strings.Cut(clock, ".")
	_, err = fmt.Sscanf(clock+"."+(fraction + "000000")[:6], "%d:%d:%d.%d", &hour, &minute, &second, &micros)
	return binary.LittleEndian.AppendUint32(append(encoded, hour, minute, second), micros), err
}
