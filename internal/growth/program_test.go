package growth

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/assay-tv/assay"
)

// The usual sizes. A piece is about ten instructions.
const (
	usualPieces    = 10
	usualFunctions = 20
	memberPieces   = 3 // of a function in a module
)

// edit says how one piece of a function is written.
type edit int

const (
	original edit = iota
	improved
	broken
)

// dialect is how programs are written in one language. In its texts, {i} is the
// number of the piece, {p} that of the piece before, and {f} that of the function.
// {7} is {i} modulo 7, {change} is one of changes, and {g} names the function before.
type dialect struct {
	language      assay.Language
	prelude       string
	open, close   string
	pieces        map[string]string // by shape
	changes       [3]string         // by edit
	callsPrevious string            // follows open in a module
	passes        []string
	registers     int // if set, {rN} and {qN} number that many registers of this piece and the one before
}

func shapes() []string { return []string{"straight", "branches", "loops", "module"} }

// program returns a module of that shape, at some times the usual size. The edit is
// made in the middle of its one function, or of every fourth.
func (d dialect) program(shape string, scale int, e edit) string {
	var out strings.Builder
	out.WriteString(d.prelude)
	if shape != "module" {
		d.function(&out, 0, usualPieces*scale, e, func(int) string { return shape })
		return out.String()
	}
	for f := range usualFunctions * scale {
		here := original
		if f%4 == 0 {
			here = e
		}
		d.function(&out, f, memberPieces, here, func(i int) string { return shapes()[i%3] })
	}
	return out.String()
}

func (d dialect) function(out *strings.Builder, f, pieces int, e edit, shapeOf func(piece int) string) {
	write := func(text string, i int, e edit) {
		numbers := map[string]int{"i": i, "p": i - 1, "f": f, "g": f - 1, "7": i % 7}
		for r := range d.registers {
			numbers[fmt.Sprint("r", r)], numbers[fmt.Sprint("q", r)] = (i+1)*d.registers+r, i*d.registers+r
		}
		for b := range 4 {
			numbers[fmt.Sprint("b", b)] = 3*(i-1) + b
		}
		var pairs []string
		for name, n := range numbers {
			pairs = append(pairs, "{"+name+"}", strconv.Itoa(n))
		}
		strings.NewReplacer(pairs...).WriteString(out, strings.Replace(text, "{change}", d.changes[e], 1))
	}
	if write(d.open, 0, original); f > 0 {
		write(d.callsPrevious, 0, original)
	}
	for i := 1; i <= pieces; i++ {
		if i == (pieces+1)/2 {
			write(d.pieces[shapeOf(i)], i, e)
		} else {
			write(d.pieces[shapeOf(i)], i, original)
		}
	}
	write(d.close, pieces+1, original)
}
