package wave

// An algebra does arithmetic on values that hold one complex number for each of some plane waves.
// The processor's does it at once, and a device's writes it down as a kernel.
type algebra[V any] interface {
	// multiply sets dst to src times one of a green's tables, and multiplyAdd to that plus addend.
	multiply(dst, src V, table int)
	multiplyAdd(dst, src V, table int, addend V)
	add(dst, src V)
	subtract(dst, src V)
	copy(dst, src V)
	// measure adds to the power of the change in the leaving light, and to that of the light.
	measure(change, light V)
}

// A column solves for some plane waves, through all the planes of a full-wave solver.
type column[V any] struct {
	algebra[V]
	spectra           [][3]V // for each plane and component
	entering, leaving [2]V
	// For each plane and polarization: what its sources send onward and back, and later the whole waves there.
	onward, back [][2]V
	scratch      [6]V
}

// newColumn leaves the spectra and the light to the caller.
func newColumn[V any](a algebra[V], planes int, room func() V) *column[V] {
	c := &column[V]{algebra: a, spectra: make([][3]V, planes)}
	for range planes {
		c.onward, c.back = append(c.onward, [2]V{room(), room()}), append(c.back, [2]V{room(), room()})
	}
	for i := range c.scratch {
		c.scratch[i] = room()
	}
	return c
}

// rotate turns the components x and y into p and s. With the two exchanged on both sides it turns them back.
func (c *column[V]) rotate(p, s, x, y V) {
	c.multiply(p, x, cosine)
	c.multiplyAdd(p, y, sine, p)
	c.multiply(s, y, cosine)
	c.multiplyAdd(s, x, antisine, s)
}

// solve replaces the spectra of the sources by those of the field, and renews the leaving light.
func (c *column[V]) solve() {
	s, p, t := c.scratch[0], c.scratch[1], c.scratch[2]
	for plane, spectrum := range c.spectra {
		x, y, z, onward, back := spectrum[0], spectrum[1], spectrum[2], c.onward[plane], c.back[plane]
		c.rotate(p, s, x, y)
		c.multiply(onward[0], s, emitS)
		c.copy(back[0], onward[0])
		c.multiply(onward[1], p, emitP)
		c.multiplyAdd(back[1], z, emitZ, onward[1])
		c.multiply(t, z, emitZ)
		c.subtract(onward[1], t)
		// The spectra now keep the sources' field at themselves, as s, p and z.
		c.multiply(x, s, selfS)
		c.multiply(y, p, selfP)
		c.multiply(z, z, selfZ)
	}
	c.rotate(p, s, c.entering[0], c.entering[1])
	c.sweep(0, facesS, s)
	c.sweep(1, facesP, p)
	leaving := c.scratch[2:4]
	c.rotate(leaving[1], leaving[0], s, p)
	for component, now := range leaving {
		c.subtract(c.leaving[component], now)
		c.measure(c.leaving[component], now)
		c.copy(c.leaving[component], now)
	}
	for plane, spectrum := range c.spectra {
		x, y, z, onward, back := spectrum[0], spectrum[1], spectrum[2], c.onward[plane], c.back[plane]
		c.add(onward[0], back[0])
		c.add(onward[0], x)
		c.add(y, onward[1])
		c.subtract(onward[1], back[1])
		c.add(back[1], y)
		c.multiply(t, onward[1], slant)
		c.subtract(z, t)
		c.rotate(y, x, onward[0], back[1])
	}
}

// sweep turns what each plane sends, in one polarization, into the whole waves there. It replaces the entering light by the leaving.
func (c *column[V]) sweep(polarization, faces int, light V) {
	last := len(c.spectra) - 1
	onward := func(plane int) V { return c.onward[plane][polarization] }
	back := func(plane int) V { return c.back[plane][polarization] }
	// What would reach the last plane and the first if the faces did not reflect.
	far, near := c.scratch[4], c.scratch[5]
	c.copy(far, onward(0))
	c.copy(near, back(last))
	for plane := 1; plane <= last; plane++ {
		c.multiplyAdd(far, far, advance, onward(plane))
		c.multiplyAdd(near, near, advance, back(last-plane))
	}
	// The wave that the near face sends in, and the one that the far face sends back.
	fromNear, fromFar := light, c.scratch[3]
	c.multiply(fromFar, far, faces+farMirror)
	c.multiplyAdd(near, fromFar, faces+throughPlanes, near)
	c.multiply(fromNear, light, faces+admitted)
	c.multiplyAdd(fromNear, near, faces+nearMirror, fromNear)
	c.multiply(fromNear, fromNear, faces+roundTrips)
	c.multiplyAdd(far, fromNear, faces+throughPlanes, far)
	c.multiply(fromFar, far, faces+farMirror)

	c.add(onward(0), fromNear)
	c.add(back(last), fromFar)
	for plane := 1; plane <= last; plane++ {
		c.multiplyAdd(onward(plane), onward(plane-1), advance, onward(plane))
		c.multiplyAdd(back(last-plane), back(last-plane+1), advance, back(last-plane))
	}
	c.multiply(light, far, faces+released)
}
