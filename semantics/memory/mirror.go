package memory

import "github.com/assay-tv/assay/smt"

// Keep gives the blocks that pass a test the bytes that they had in an earlier state.
func (s *Space) Keep(st, earlier State, covers func(id *smt.Term) *smt.Term) State {
	return s.record(st, &write{covers: covers, content: func(at readKey) Cell {
		at.from = earlier.bytes
		return s.read(at)
	}})
}

// Mirror writes to a range what Replace would write to the whole of a local
// block or, if some is set, what ReplaceSome would.
func (s *Space) Mirror(st State, to Pointer, size *smt.Term, with *Contents, of ID, some bool) State {
	id := s.Term(of)
	return s.writeRange(st, Access{Pointer: to}, size, func(at readKey) Cell {
		cells := make([]Cell, at.size)
		for i := range cells {
			offset := s.b.Add(at.addr, s.Address(uint64(i)))
			cells[i] = s.contentsAt(with, id, offset, 1, at.pointer, nil)
			if some {
				old := s.Load(st, Access{Pointer: Pointer{to.Prov, s.b.Add(to.Addr, offset)}}, 1, at.pointer)
				cells[i] = s.choose(s.b.Apply(with.written, id, offset), cells[i], old)
			}
		}
		return s.join(cells)
	})
}
