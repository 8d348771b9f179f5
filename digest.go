package assay

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
)

// digest hashes a list of texts, so that different lists differ.
func digest(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:", len(part))
		io.WriteString(h, part)
	}
	return hex.EncodeToString(h.Sum(nil))
}
