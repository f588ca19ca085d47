package wire

import (
	"bytes"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/sqltext"
)

func TestParametersReadAsText(t *testing.T) {
	for _, c := range []struct {
		kind       uint16
		data, text string
		class      sqltext.Class
	}{
		{0x0001, "\xff", "-1", sqltext.Integer},
		{0x8001, "\xff", "255", sqltext.Integer},
		{0x0002, "\x00\x80", "-32768", sqltext.Integer},
		{0x0003, "\x07\x00\x00\x00", "7", sqltext.Integer},
		{0x8008, "\xff\xff\xff\xff\xff\xff\xff\xff", "18446744073709551615", sqltext.Unsigned},
		{0x0004, "\xcd\xcc\xcc\x3d", "1.0000000149011612e-01", sqltext.Float},
		{0x0005, "\x00\x00\x00\x00\x00\x00\xf8\x3f", "1.5e+00", sqltext.Float},
		{0x00f6, "\x041.50", "1.50", sqltext.Decimal},
		{0x00fe, "\x03a'\\", `a'\`, sqltext.String},
		{0x00fc, "\x01\x00", "\x00", sqltext.Opaque},
		{0x000a, "\x04\xe8\x07\x01\x1f", "2024-01-31", sqltext.Date},
		{0x000c, "\x07\xe8\x07\x01\x1f\x0a\x00\x09", "2024-01-31 10:00:09", sqltext.DateTime},
		{0x0007, "\x0b\xe8\x07\x01\x1f\x0a\x00\x09\x05\x00\x00\x00", "2024-01-31 10:00:09.000005", sqltext.DateTime},
		{0x000a, "\x07\xe8\x07\x01\x1f\x0a\x00\x09", "\xe8\x07\x01\x1f\x0a\x00\x09", sqltext.Opaque},
	} {
		value, _ := Param{Type: c.kind, Data: []byte(c.data)}.Value([]byte("earlier"))
		if string(value.Raw) != c.text || value.Class != c.class || value.WireType != c.kind || !value.Bound {
			t.Errorf("%q: got %q of class %d", c.text, value.Raw, value.Class)
		}
		if back, err := ParamOf(value); err != nil || back.Type != c.kind || string(back.Data) != c.data {
			t.Errorf("%q: encoded as %q, %v", c.text, back.Data, err)
		}
	}
}

func TestComputedValuesTakeTheWidestType(t *testing.T) {
	param, err := ParamOf(sqltext.StringValue("it's"))
	if err != nil || param.Type != uint16(mysql.MYSQL_TYPE_VAR_STRING) || string(param.Data) != "\x04it's" {
		t.Errorf("a string gave %+v, %v", param, err)
	}
	param, err = ParamOf(sqltext.UintValue(1 << 63))
	if err != nil || param.Type != 0x8008 || string(param.Data) != "\x00\x00\x00\x00\x00\x00\x00\x80" {
		t.Errorf("a number gave %+v, %v", param, err)
	}
}

func FuzzExecute(f *testing.F) {
	f.Add([]byte("\x17\x01\x00\x00\x00\x00\x01\x00\x00\x00\x02\x01\x03\x00\xfe\x00\x07\x00\x00\x00"), uint8(2), false)
	f.Add([]byte("\x17\x01\x00\x00\x00\x08\x01\x00\x00\x00\x02\x00\x01\x0a\x00\x00\xfe\x00\x01n\x04\xe8\x07\x01\x1f\x01v"), uint8(1), true)
	f.Fuzz(func(t *testing.T, payload []byte, markers uint8, named bool) {
		var capabilities Capabilities
		if named {
			capabilities = QueryAttributes
		}
		var first, second Execute
		if first.ParseTypes(payload, int(markers), capabilities) != nil || first.ParseValues() != nil {
			return
		}
		encoded := first.Append(nil, int(markers), capabilities)
		must(t, second.ParseTypes(encoded, int(markers), capabilities))
		must(t, second.ParseValues())
		for i, param := range first.Params {
			if again := second.Params[i]; again.Type != param.Type || again.Null != param.Null || !bytes.Equal(again.Data, param.Data) {
				t.Fatalf("parameter %d was %+v and is %+v", i, param, again)
			}
			value, _ := param.Value(nil)
			back, err := ParamOf(value)
			must(t, err)
			if same, _ := back.Value(nil); !bytes.Equal(same.Raw, value.Raw) || same.Class != value.Class {
				t.Fatalf("value %q came back as %q", value.Raw, same.Raw)
			}
		}
	})
}

func FuzzColumn(f *testing.F) {
	f.Add([]byte("\x03def\x01d\x01t\x01t\x01a\x01a\x06\x01\x04json\x0c\x2d\x00\x50\x00\x00\x00\xfd\x01\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, payload []byte) {
		column, err := ParseColumn(payload, ExtendedMetadata)
		if err != nil {
			return
		}
		column.Table += "other"
		replaced, err := ReplaceColumn(payload, column, ExtendedMetadata)
		must(t, err)
		if again, err := ParseColumn(replaced, ExtendedMetadata); err != nil || again != column {
			t.Errorf("%+v came back as %+v, %v", column, again, err)
		}
	})
}

// FuzzPackets gives the same bytes to every other reader.
func FuzzPackets(f *testing.F) {
	f.Add([]byte("\x0a8.4.2\x00\x01\x00\x00\x0012345678\x00\xff\xff\xff\x02\x00\xff\xdf\x15" +
		"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00123456789012\x00caching_sha2_password\x00"))
	f.Add(EmptyLogin("user", Greeting{Capabilities: pluginAuth}))
	f.Add([]byte("\x03\x01\x01\x00\x01\xfe\x00\x01n\x01vSELECT 1"))
	f.Add([]byte("\xff\x7a\x04#42S02no such table"))
	f.Fuzz(func(t *testing.T, payload []byte) {
		if greeting, err := ParseGreeting(payload); err == nil && !bytes.Equal(greeting.Payload(greeting.Capabilities.Has(SSL)), payload) {
			t.Error("the greeting changed")
		}
		if login, err := ParseLogin(payload, Greeting{Capabilities: SSL}); err == nil {
			if !bytes.Equal(login.Payload(login.Capabilities.Has(SSL)), payload) || len(login.TLSRequest()) != loginHeadLength {
				t.Error("the login changed")
			}
		}
		if query, err := ParseQuery(payload, QueryAttributes); err == nil && string(query.Prefix)+string(query.SQL) != string(payload) {
			t.Error("the query changed")
		}
		packet := Packet{Head: payload, Length: len(payload)}
		if packet.IsError() && len(payload) >= 3 && !bytes.Equal(AppendError(nil, ParseError(payload)), payload) {
			t.Error("the error changed")
		}
		packet.Status()
		_, _, _ = packet.ColumnCount(CacheMetadata)
		_, _ = packet.Prepared()
		_, _ = ParseRow(payload, 3)
		_, _, _ = ParseLongData(payload)
		ParseChangeUser(payload)
		ParseAuthSwitch(payload)
	})
}
