package semantics

// Machine is a counterexample as real hardware can repeat it: the state on
// entry, and the place that differs on exit.
type Machine struct {
	VLEN int // the bits in a vector register
	// Registers holds the bytes of each argument, lowest first. A group of
	// vector registers goes by the name of its first.
	Registers map[string][]byte
	// Memory holds each byte that a run reaches.
	Memory  map[uint64]byte
	Differs Spot
}

// Spot is some bits of a register or, if it names none, of memory.
type Spot struct {
	Register     string
	Address      uint64
	Offset, Bits int // Bits is 0 if the difference lies in no such place
}
