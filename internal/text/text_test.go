package text

import (
	"encoding/binary"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
)

func inUTF16(order binary.AppendByteOrder, s string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + s)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestBytesAndStreamsGiveTheSameText(t *testing.T) {
	long, raw := strings.Repeat("é𝛑 x\r\n", 3000), strings.Repeat("@\"\xff\xfe\x80\x00\"", 3000)
	for _, c := range []struct{ name, data, want string }{
		{"empty", "", ""},
		{"one byte", "\xff", "\xff"},
		{"only a mark", "\xff\xfe", ""},
		{"UTF-8", long, long},
		{"UTF-8 with a mark", "\ufeff" + long, long},
		{"other bytes", raw, raw},
		{"other bytes after a mark", "\ufeff" + raw, raw},
		{"little-endian", inUTF16(binary.LittleEndian, long), long},
		{"big-endian", inUTF16(binary.BigEndian, long), long},
		{"cut in a character", "\xff\xfea\x00b", "a\ufffd"},
		{"half a surrogate pair", "\xff\xfea\x00\x35\xd8", "a\ufffd"},
	} {
		if got := Decode([]byte(c.data)); got != c.want {
			t.Errorf("%s: Decode gives %.40q, want %.40q", c.name, got, c.want)
		}
		got, err := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(c.data))))
		if err != nil || string(got) != c.want {
			t.Errorf("%s: NewReader gives %.40q and %v, want %.40q", c.name, got, err, c.want)
		}
	}
}
