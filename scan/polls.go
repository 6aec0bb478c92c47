package scan

import (
	"math"
	"slices"
)

const (
	// minPolls are needed to tell whether the positions in them are fresh.
	minPolls = 4
	// freshS is the scatter of start times that polls of a stage's present position stay within.
	freshS = 0.004
	// staleS is more than a position is out of date by, in a controller that updates it ten times a second.
	staleS = 0.12
)

// poll is one position of a moving stage, as the start of the move that it implies.
type poll struct {
	startS     float64 // from the command, if the position was that at the moment of asking
	roundTripS float64
}

// polls is those of one sweep, in order.
type polls []poll

// starts takes each position to be from half of the fastest round trip after asking, as it is replies that get held up.
func (p polls) starts() []float64 {
	fastestS := math.Inf(1)
	for _, one := range p {
		fastestS = min(fastestS, one.roundTripS)
	}
	starts := make([]float64, len(p))
	for i, one := range p {
		starts[i] = one.startS + fastestS/2
	}
	return starts
}

// fresh reports whether the middle half of the polls agree.
func (p polls) fresh() bool {
	starts := slices.Sorted(slices.Values(p.starts()))
	quarter := len(starts) / 4
	return starts[len(starts)-1-quarter]-starts[quarter] <= freshS
}

// latestStart is a time by which the stage had set off. An old position makes the start seem late, but nothing makes it seem
// early except a garbled reply, so this is the second earliest. It is 0 without polls.
func (p polls) latestStart() float64 {
	if len(p) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(p.starts()))[min(1, len(p)-1)]
}

// contradictProfile reports whether the stage gained or lost more time on its way than old positions explain.
func (p polls) contradictProfile() bool {
	half := len(p) / 2
	return len(p) >= 2*minPolls && math.Abs(p[:half].latestStart()-p[half:].latestStart()) > staleS
}
