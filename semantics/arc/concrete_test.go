package arc_test

// A plain heap, which shares nothing with the encoding: objects have real counts
// and fields, and an object whose count reaches 0 releases its fields.

const (
	objects    = references
	nobody     = -1
	world      = objects // an owner outside the objects
	iterations = 2
)

type machine struct {
	count [objects]int8
	owner [objects]int8 // the holder of one count that callees can drop
	fixed [objects]int8 // what each object's let field holds
	frame [objects]int8 // the function's own retains less its releases
}

func (m *machine) release(o int8) {
	if m.count[o] == 0 {
		return
	}
	if m.count[o]--; m.count[o] > 0 {
		return
	}
	for other := range int8(objects) {
		if m.owner[other] == o {
			m.owner[other] = nobody
			m.release(other)
		}
	}
	if m.fixed[o] != nobody {
		m.release(m.fixed[o])
	}
}

// rehome gives the objects new owners, as far as both are alive, and then drops the old ones.
func (m *machine) rehome(owners [objects]int8) {
	var dropped []int8
	for o, owner := range owners {
		if m.count[o] == 0 {
			continue
		}
		if m.owner[o] != nobody {
			dropped = append(dropped, int8(o))
		}
		if m.owner[o] = nobody; owner == world || owner != nobody && m.count[owner] > 0 {
			m.owner[o] = owner
			m.count[o]++
		}
	}
	for _, o := range dropped {
		m.release(o)
	}
}

func (m *machine) keep(o int8) {
	if m.count[o] > 0 && m.owner[o] == nobody {
		m.owner[o] = world
		m.count[o]++
	}
}

// allOwners lists the ways in which objects can own each other.
func allOwners() (all [][objects]int8) {
	choices := func(o int8) []int8 { return []int8{nobody, world, (o + 1) % objects, (o + 2) % objects} }
	for _, a := range choices(0) {
		for _, b := range choices(1) {
			for _, c := range choices(2) {
				all = append(all, [objects]int8{a, b, c})
			}
		}
	}
	return all
}

// moment is both functions at one point.
type moment struct {
	machines [2]machine
	at       int8
	laps     int8
	failed   bool // the target has; this counts if the source gets to its end
}

type explorer struct {
	programs [2]program
	object   [references]int8
	owners   [][objects]int8
	seen     map[moment]bool
	strict   bool // an object that outlives a call in the target alone fails too
}

// failsOnSomeHeap tries every aliasing, every starting heap, and all that callees can do to it.
func failsOnSomeHeap(src, tgt program, strict bool) bool {
	for _, object := range [][references]int8{{0, 1, 2}, {0, 0, 2}, {0, 1, 0}, {0, 1, 1}, {0, 0, 0}} {
		e := &explorer{[2]program{src, tgt}, object, allOwners(), map[moment]bool{}, strict}
		for _, owners := range e.owners {
			if m, ok := e.start(owners); ok && e.fails(moment{machines: [2]machine{m, m}}) {
				return true
			}
		}
	}
	return false
}

func (e *explorer) start(owners [objects]int8) (m machine, ok bool) {
	m = machine{owner: owners, fixed: [objects]int8{nobody, nobody, nobody}}
	for o, owner := range owners {
		if owner != nobody {
			m.count[o]++
		}
	}
	for ref, a := range e.programs[0].arrivals {
		if a != unowned {
			m.count[e.object[ref]]++
		}
		if a == letField {
			m.fixed[e.object[0]] = e.object[ref]
		}
	}
	for o := range objects {
		if m.count[o] == 0 {
			return m, false
		}
	}
	return m, true
}

// use reports whether the source may use an object, and notes it if the target may not.
func (now *moment) use(side int, o int8) bool {
	alive := now.machines[side].count[o] > 0
	now.failed = now.failed || side == 1 && !alive
	return side == 1 || alive
}

func (e *explorer) fails(now moment) bool {
	if now.failed {
		now.machines[1] = machine{}
	}
	if e.seen[now] {
		return false
	}
	e.seen[now] = true
	for side, p := range e.programs {
		for _, c := range p.gaps[now.at] {
			m, o := &now.machines[side], e.object[c.ref]
			if !now.use(side, o) {
				return false
			}
			if m.frame[o] += int8(c.by); c.by < 0 {
				m.release(o)
			} else if m.count[o] > 0 {
				m.count[o]++
			}
		}
	}
	return e.pass(now)
}

// pass takes both functions over the point that they have come to.
func (e *explorer) pass(now moment) bool {
	points := e.programs[0].points
	at := points[now.at]
	now.at++
	o := e.object[at.ref]
	switch at.op {
	case "return":
		for ref, a := range e.programs[0].arrivals {
			if a == guaranteed && !now.use(0, e.object[ref]) {
				return false
			}
		}
		return now.failed || now.machines[0].frame != now.machines[1].frame
	case "if", "while":
		skip := now
		for points[skip.at-1].op != "end" {
			skip.at++
		}
		return e.fails(now) || e.fails(skip)
	case "end":
		again := now
		for again.laps++; again.at > 0 && points[again.at-1].op != "while"; {
			again.at--
		}
		return e.fails(now) || again.at > 0 && again.laps < iterations && e.fails(again)
	case "fix":
		return now.use(0, o) && now.use(1, o) && e.fails(now)
	}
	return (at.op == "opaque" || now.use(0, o) && now.use(1, o)) && e.call(now, at.op, o)
}

func (e *explorer) call(now moment, op string, o int8) bool {
	for other := range objects {
		inSource, inTarget := now.machines[0].count[other] > 0, now.machines[1].count[other] > 0
		now.failed = now.failed || inSource && !inTarget || e.strict && inTarget && !inSource
	}
	for _, owners := range e.owners {
		next := now
		for side := range next.machines {
			if next.machines[side].rehome(owners); op == "take" {
				next.machines[side].release(o)
			}
		}
		if op == "look" && !(next.use(0, o) && next.use(1, o)) {
			continue
		}
		if e.fails(next) {
			return true
		}
		// Having dropped the last outside owner of what it was lent, the callee may store it again.
		if op == "look" && next.machines[0].owner[o] == nobody {
			next.machines[0].keep(o)
			if next.machines[1].keep(o); e.fails(next) {
				return true
			}
		}
	}
	return false
}
