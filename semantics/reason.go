package semantics

// Cause is the kind of thing that kept a pair from being decided. Code goes by it, and never by the words of a reason.
type Cause uint8

// The causes. Those that no code needs to tell apart are all Other.
const (
	Other           Cause = iota
	OutOfTime             // the time or the work ran out
	TooLarge              // the encoding has too many terms
	Interrupted           // the caller gave up
	InternalError         // assay has a bug
	NothingCovered        // no run ends within the bound
	Placement             // the result may depend on where objects lie
	UnpairedObjects       // the objects that the two sides allocate could not be paired
	CalleeBody            // the body of a callee may rule out the counterexample
	SourceLicence         // the source may behave in more ways than are encoded, as under reassoc
)

// Reason says why a pair is unknown. It serves as an error.
type Reason struct {
	Cause Cause
	Text  string
}

func (r Reason) Error() string { return r.Text }
