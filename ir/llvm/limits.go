package llvm

// The limits on what Parse reads. Input beyond one gets a diagnostic that names it.
const (
	// maxNesting bounds how deeply types, constants and metadata may nest.
	maxNesting = 500
	// maxIntBits bounds the width of an integer type.
	maxIntBits = 1 << 16
	// maxVectorLen bounds the number of lanes of a vector type.
	maxVectorLen = 1 << 16
	// maxTypeNodes bounds the number of parts in the text of a type, once aliases are written out.
	maxTypeNodes = 1 << 20
	// maxAttrs bounds the length of one list of attributes.
	maxAttrs = 1000
)
