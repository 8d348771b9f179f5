package foldmasks

import (
	"github.com/assay-tv/assay/internal/mirgen"
	"github.com/assay-tv/assay/ir/mir/pseudo"
)

// scene is one arrangement of a producer and its user, or of a single
// instruction, apart from the instruction's form. The zero scene is the plainest.
type scene struct {
	user               string // the user's form; "VSE" is the store of the right width
	passthru           choice
	userPassthru       choice
	mask               choice
	policy, userPolicy pseudo.Policy
	avl                avlChoice
	size               sizeChoice
	tied               bool
	effects            mirgen.Effects
	between            obstacle
	late               bool // what the producer is to take over is defined after it
	readAgain          bool // the producer's result has a second use
	readCount          bool // so has the count of a fault-only-first load
}

// choice says what a passthru or mask is.
type choice uint8

const (
	none           choice = iota
	shared                // the value that the rule wants it to be
	other                 // an unrelated value
	ones                  // a vmset
	inFirstSource         // unrelated, but the wanted value is a source of the multiply-add
	inSecondSource        // likewise
)

type avlChoice uint8

const (
	sameAVL avlChoice = iota
	producerMax
	userMax
	constants // the producer's is the smaller
	unrelated
	fromVLENB
	halfFromVLENB
	fixedVLMax
)

// sizeChoice compares the producer with its user, or a single instruction with one register.
type sizeChoice uint8

const (
	sameSize sizeChoice = iota
	narrower
	wider
	widerLanes    // the user's lanes are twice as wide
	narrowerLanes // half as wide, and as many
)

type obstacle uint8

const (
	nothing obstacle = iota
	store
	newRounding
)

const agnostic = pseudo.TailAgnostic | pseudo.MaskAgnostic

func usedBy(user string, scenes ...scene) []scene {
	for i := range scenes {
		scenes[i].user = user
	}
	return scenes
}

// In each list, the scenes after the blank line break a condition for some form.

func maskScenes() []scene {
	return []scene{
		{mask: ones, passthru: other},
		{mask: ones, policy: agnostic, effects: mirgen.Effects{Strict: true}},
		{mask: ones, passthru: other, tied: true},

		{mask: other, passthru: other},
	}
}

func wholeScenes() []scene {
	return []scene{
		{avl: userMax, size: wider, passthru: other},

		{avl: userMax, size: wider, mask: other, passthru: other},
		{size: wider},
		{avl: userMax, size: narrower},
	}
}

func mergeScenes() []scene {
	return usedBy("VMERGE_VVM",
		scene{userPassthru: shared},
		scene{passthru: shared, avl: producerMax},
		scene{passthru: shared, avl: constants},
		scene{passthru: shared, size: wider},
		scene{passthru: shared, tied: true},
		scene{passthru: inFirstSource, policy: agnostic, userPassthru: shared},
		scene{passthru: inSecondSource, policy: agnostic, avl: userMax},

		scene{readAgain: true},
		scene{size: narrowerLanes},
		scene{size: narrower},
		scene{size: wider, userPassthru: shared},
		scene{passthru: other, avl: userMax},
		scene{passthru: inSecondSource, avl: userMax},
		scene{userPassthru: other},
		scene{avl: unrelated, userPassthru: shared},
		scene{readCount: true},
		scene{effects: mirgen.Effects{Strict: true}},
		scene{effects: mirgen.Effects{Volatile: true}},
		scene{between: store},
		scene{between: newRounding},
	)
}

func sameMaskScenes() []scene {
	return usedBy("VMERGE_VVM",
		scene{mask: shared, passthru: shared, policy: agnostic, userPassthru: other},
		scene{mask: shared, avl: producerMax, late: true},

		scene{mask: other, passthru: shared},
		scene{mask: shared, passthru: shared, size: narrowerLanes},
		scene{mask: shared, passthru: shared, size: narrower, policy: agnostic},
		scene{mask: shared, passthru: shared, avl: userMax, policy: agnostic},
		scene{mask: shared, passthru: other},
		scene{mask: shared, late: true, between: store},
	)
}

func agnosticScenes() []scene {
	return usedBy("VMV_V_V",
		scene{passthru: other, avl: producerMax},
		scene{passthru: other, mask: other},

		scene{passthru: other, readAgain: true},
		scene{passthru: other, size: widerLanes},
		scene{passthru: other, avl: userMax},
		scene{passthru: other, size: narrower},
	)
}

func moveScenes() []scene {
	return usedBy("VMV_V_V",
		scene{userPassthru: shared, late: true},
		scene{userPassthru: shared, passthru: shared, userPolicy: agnostic},
		scene{userPassthru: shared, passthru: shared, mask: other, avl: constants, userPolicy: agnostic},
		scene{userPassthru: shared, passthru: shared, tied: true},
		scene{userPassthru: shared, passthru: inFirstSource, policy: agnostic, mask: other},
		scene{userPassthru: shared, passthru: inSecondSource, policy: agnostic, avl: userMax},

		scene{userPassthru: shared, passthru: other, readAgain: true, avl: userMax},
		scene{userPassthru: shared, passthru: inSecondSource, policy: agnostic, readAgain: true},
		scene{userPassthru: shared, passthru: shared, userPolicy: agnostic, readAgain: true},
		scene{userPassthru: shared, size: narrowerLanes},
		scene{userPassthru: shared, size: wider},
		scene{userPassthru: shared, passthru: other, avl: userMax},
		scene{userPassthru: shared, passthru: inSecondSource, avl: userMax},
		scene{userPassthru: shared, avl: producerMax},
		scene{userPassthru: shared, late: true, between: store},
	)
}

func shorterScenes() []scene {
	return append(usedBy("VSE",
		scene{avl: producerMax},

		scene{avl: producerMax, readAgain: true},
		scene{avl: producerMax, size: widerLanes},
		scene{avl: unrelated, passthru: other},
		scene{avl: producerMax, effects: mirgen.Effects{Strict: true}},
		scene{avl: producerMax, effects: mirgen.Effects{Volatile: true}},
		scene{avl: producerMax, late: true, between: store}),

		scene{user: "VMV_V_V", avl: producerMax, mask: other, passthru: other, userPassthru: other},
		scene{user: "VMERGE_VVM", avl: producerMax, late: true},
		scene{user: "VREDSUM_VS", avl: producerMax},
	)
}
