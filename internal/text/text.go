// Package text decodes input files. A byte order mark chooses UTF-8 or UTF-16,
// in either byte order, and is dropped. Other input passes unchanged, even if it
// is not valid UTF-8, because a name in LLVM IR may hold any bytes.
package text

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// Decode returns the text that data holds.
func Decode(data []byte) string {
	// The decoder cannot fail: it turns broken UTF-16 into U+FFFD.
	decoded, _, _ := transform.String(decoder(), string(data))
	return decoded
}

// NewReader is Decode for a stream.
func NewReader(r io.Reader) io.Reader { return transform.NewReader(r, decoder()) }
