package wave

import "sync"

// evenSpectrum tabulates a function of the squared wavenumbers along x and y, for samples that are so many wavelengths apart.
// Which of the two runs along the rows is as in a lattice.
func evenSpectrum(p *plan, pitchWaves float64, value func(x, y float64) complex128) sheet {
	table, places := newSheet(p.size, lanes*stripsFor(p.size)), make([][2]int, p.size/2+1)
	for f := range places {
		places[f] = [2]int{p.position(f), p.position((p.size - f) % p.size)}
	}
	square := func(f int) float64 {
		k := float64(f) / (float64(p.size) * pitchWaves)
		return k * k
	}
	for fx, rows := range places {
		for fy, columns := range places {
			v := flushed(value(square(fx), square(fy)))
			for i := range 4 {
				table.Set(rows[i/2], columns[i%2], v)
			}
		}
	}
	return table
}

// A tableKey names the table of a hop's faces or, without a plan, that of the steps inside the layer a.
type tableKey struct {
	Faces
	plan *plan
}

func (key tableKey) build() sheet {
	part := key.either()
	if key.plan == nil {
		return fittedCorrections.stepTable(part, part.solidLattice())
	}
	return evenSpectrum(key.plan, part.Pitch/part.Wavelength, func(x, y float64) complex128 { return key.factor(&fittedCorrections, x, y) })
}

// order is the plan in whose order the table lies.
func (key tableKey) order() *plan {
	if key.plan == nil {
		return key.either().solidLattice().fine
	}
	return key.plan
}

func (p Part) stepKey() tableKey { return tableKey{Faces: Faces{a: p.handle()}} }

// A table takes as long to make as several passes, and a diagnosis makes many stacks of one part.
var tables struct {
	sync.Mutex
	byKey  map[tableKey]sheet
	floats int
}

const mostCachedFloats = 64 << 20

// table returns one that must not be changed.
func (key tableKey) table() sheet {
	tables.Lock()
	defer tables.Unlock()
	table, known := tables.byKey[key]
	if !known {
		table = key.build()
		if tables.floats += len(table.data); tables.byKey == nil || tables.floats > mostCachedFloats {
			tables.byKey, tables.floats = map[tableKey]sheet{}, len(table.data)
		}
		tables.byKey[key] = table
	}
	return table
}
