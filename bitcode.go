package assay

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
)

func isBitcode(data []byte) bool {
	return bytes.HasPrefix(data, []byte("BC\xc0\xde")) || bytes.HasPrefix(data, []byte("\xde\xc0\x17\x0b"))
}

// disassemble tries each llvm-dis on the PATH, newest first: a release reads
// the bitcode of older ones only.
func disassemble(name string, bitcode []byte) ([]byte, error) {
	const oldest, newest = 14, 22
	var first error
	for release := newest; release >= oldest-1; release-- {
		tool := fmt.Sprintf("llvm-dis-%d", release)
		if release < oldest {
			tool = "llvm-dis"
		}
		if _, err := exec.LookPath(tool); err != nil {
			continue
		}
		var complaint bytes.Buffer
		cmd := exec.Command(tool, "-o", "-", "-")
		cmd.Stdin, cmd.Stderr = bytes.NewReader(bitcode), &complaint
		text, err := cmd.Output()
		if err == nil {
			return text, nil
		}
		if first == nil {
			first = fmt.Errorf("%s: %s cannot read this bitcode (%w): %.300s", name, tool, err, strings.TrimSpace(complaint.String()))
		}
	}
	if first == nil {
		first = fmt.Errorf("%s: reading bitcode needs llvm-dis on the PATH; or give the textual IR (opt -S)", name)
	}
	return nil, first
}
