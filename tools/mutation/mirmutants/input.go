package mirmutants

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
)

// A request to the driver and each answer have one layout: these fields, then v0 to v31, then the memory.
const (
	atSignal = 0
	atFCSR   = 8
	atX      = 16 // a0 to a7
	atF      = 80 // fa0 to fa7
	atV      = 144

	vectorRegisters = 32
	memoryStart     = 0x4000_1000
	memorySize      = 4096
)

// generator draws requests for one function at one VLEN.
type generator struct {
	*rand.Rand
	*subject
	vlenb int
}

func (g generator) atMemory() int { return atV + vectorRegisters*g.vlenb }

func (g generator) size() int { return g.atMemory() + g.memory }

// draws is how many requests share their scalars. An agnostic lane of one bit is often 1 by chance, so masks take more.
func (g generator) draws() int {
	if g.returnsMask {
		return 32
	}
	return 8
}

// group returns requests that differ in their data alone, so that the same lanes are
// agnostic in all. If an integer is 0, it is 1 in half of them: qemu fills no tail at a vl of 0.
func (g generator) group() (requests [][]byte, hasZero bool) {
	first := make([]byte, g.size())
	binary.LittleEndian.PutUint64(first[atFCSR:], g.Uint64N(5)<<5)
	zeros := g.scalars(first)
	mask := first[atV:][:g.vlenb]
	g.fill(mask, 8, pick(g.Rand, []style{noise, noise, noise, edges}))
	width, kind := pick(g.Rand, g.widths), style(g.IntN(int(styles)))
	for i := range g.draws() {
		request := slices.Clone(first)
		if g.returnsMask { // it may be the passthru, whose bits must not stay 1
			g.fill(mask, 8, noise)
		}
		g.fill(request[atV:], width, kind)
		copy(request[atV:], mask)
		for _, at := range zeros {
			request[at] = byte(i % 2)
		}
		requests = append(requests, request)
	}
	return requests, len(zeros) > 0
}

// scalars sets the integer and float arguments, and returns where the integers are that are 0.
func (g generator) scalars(request []byte) (zeros []int) {
	for i := range 8 {
		if at := request[atF+8*i:][:8]; strings.Contains(g.text, fmt.Sprintf("$f1%d_f", i)) {
			g.fill(at, 32, floats)
			copy(at[4:], "\xff\xff\xff\xff")
		} else {
			g.fill(at, 64, floats)
		}
	}
	length := 1 + g.Uint64N(uint64(g.vlenb)>>g.IntN(4))
	for i, p := range g.integers {
		var v uint64
		switch n := g.IntN(16); {
		case p.Typ.IsPointer() && n < 4: // the next lane lies outside
			v = memoryStart + memorySize - length<<g.IntN(4)
		case p.Typ.IsPointer() && n < 8: // near the other pointers
			v = memoryStart + 1024 + 8*g.Uint64N(4)
		case p.Typ.IsPointer():
			v = memoryStart + 8*g.Uint64N(256)
		case n == 0:
			zeros = append(zeros, atX+8*i)
		case n < 9:
			v = length
		case n < 13 || g.loops && g.IntN(4) > 0:
			v = 1 + g.Uint64N(40)
		case n == 13:
			v = -(1 + g.Uint64N(8))
		default:
			v = g.Uint64() >> (32 * g.IntN(2))
		}
		if spare := 64 - p.Typ.Bits; p.Attrs.Has(llvm.AttrSignExt) {
			v = uint64(int64(v<<spare) >> spare)
		} else if p.Attrs.Has(llvm.AttrZeroExt) {
			v = v << spare >> spare
		} else if p.Typ.IsInt() && v != 0 && g.IntN(2) == 0 {
			v ^= g.Uint64() << p.Typ.Bits
		}
		binary.LittleEndian.PutUint64(request[atX+8*i:], v)
	}
	return zeros
}

// style is a distribution of lanes.
type style uint8

const (
	noise style = iota
	small       // often equal, and fit to be indexes
	edges
	floats
	styles
)

func (g generator) fill(data []byte, width int, s style) {
	if s == noise {
		width = 64
	}
	for lane := range slices.Chunk(data, width/8) {
		v := g.Uint64()
		switch sign := uint64(1) << (width - 1); {
		case s == small:
			v %= 24
		case s == edges && v%8 < 5:
			v = [...]uint64{0, 1, sign, sign - 1, math.MaxUint64}[v%8]
		case s == floats && width == 32:
			v = uint64(math.Float32bits(float32(g.NormFloat64() * 100)))
		case s == floats:
			v = math.Float64bits(g.NormFloat64() * 100)
		}
		for i := range lane {
			lane[i] = byte(v >> (8 * i))
		}
	}
}

// scrambled returns a request with other junk in the vector registers that hold no argument.
func (g generator) scrambled(request []byte) []byte {
	request = slices.Clone(request)
	for r := range vectorRegisters {
		if !g.vectorArguments[r] {
			g.fill(request[atV+r*g.vlenb:][:g.vlenb], 64, noise)
		}
	}
	return request
}
