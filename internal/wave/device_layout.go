package wave

// A layout is all that the kernels of a Batch are written for. Planes, hops and layers count in the order in which the light meets them.
//
// A route's entries in a record are: where each hop's spectrum is; for IndexSlopes the same for each hop's six nudged copies;
// and for each layer where the table of its step is, and the number of each of its screens among those of the stack from A to B.
type layout struct {
	input, features Pixels
	phaseObjects    bool
	window          int
	layers, slices  int
	lattice         *lattice // nil for thin layers
	wanted          Wanted
}

func layoutOf(r *Route, wanted Wanted) layout {
	part := r.Layers[0].Part
	l := layout{input: r.Input, features: part.Features, phaseObjects: r.PhaseObjects, window: r.Window, layers: len(r.Layers), slices: 1, wanted: wanted}
	if r.Solid {
		l.lattice = part.solidLattice()
		_, l.slices = part.SolidResolution()
	}
	return l
}

func (l layout) side(plane int) int {
	switch plane {
	case 0:
		return l.input.Side()
	case l.layers + 1:
		return l.window
	}
	return l.features.Side()
}

func (l layout) plan(hop int) *plan { return HopKey{In: l.side(hop), Out: l.side(hop + 1)}.transform() }

// cells is the side of a screen.
func (l layout) cells() int {
	if l.lattice == nil {
		return l.features.Side()
	}
	return l.lattice.size()
}

func (l layout) screenCells() int { return l.layers * l.slices * squared(l.cells()) }

// outputCells also has room for the correlations at the input plane.
func (l layout) outputCells() int { return squared(max(l.window, l.input.Side())) }

// pitch and height are those of a field in the middle buffer.
func (l layout) pitch() int {
	return max(l.plan(0).size, l.plan(1).size, l.plan(l.layers).size, l.cells())
}

func (l layout) height() int { return max(l.input.Side(), l.window, l.cells()) }

const (
	nudges = 6   // of a hop: up and down, along three axes
	shares = 256 // of each sum that the host finishes
)

func (l layout) hopEntries() int {
	if l.wanted == IndexSlopes {
		return (1 + nudges) * (l.layers + 1)
	}
	return l.layers + 1
}

func (l layout) layerEntry(layer int) int { return recordEntries + l.hopEntries() + layer*(1+l.slices) }

func (l layout) recordSize() int { return l.layerEntry(l.layers) }

// sums counts the floats that SetupSlopes reads for one passage.
func (l layout) sums() int {
	return shares*(nudges*(l.layers+1)+2*l.layers*l.slices) + 2*l.input.Side()
}

// floatsPerPassage is the most that one takes on the device, if it shares nothing with the others.
func (l layout) floatsPerPassage() int {
	spectra := (shelfRoom*l.hopEntries() + l.layers + 1) * squared(l.pitch())
	return 2 * (l.pitch()*l.height() + 2*l.screenCells() + 4*l.outputCells() + spectra)
}

// hopsOf lists a route's hops in the order of their entries.
func (l layout) hopsOf(r *Route) []HopKey {
	keys := make([]HopKey, 0, l.hopEntries())
	for met := range r.Hops {
		key := HopKey{l.side(met), l.side(met + 1), r.Hops[r.met(met, len(r.Hops))]}
		if r.Backward {
			key.In, key.Out = key.Out, key.In
		}
		keys = append(keys, key)
	}
	for i := 0; len(keys) < l.hopEntries(); i++ {
		key := keys[i/3]
		plus, minus, _ := key.Geometry.nudged(i % 3)
		keys = append(keys, HopKey{key.In, key.Out, plus}, HopKey{key.In, key.Out, minus})
	}
	return keys
}

func (l layout) stepsOf(r *Route) (keys []tableKey) {
	for _, layer := range r.Layers {
		if l.lattice != nil {
			keys = append(keys, layer.Part.stepKey())
		}
	}
	return keys
}
