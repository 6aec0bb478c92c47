package main

import "math"

// pointwise lists the kernels that work on one row at a time. In their descriptions
// a, b, c and d are the operands, and p is the list of parameters in the last one.
func pointwise() []*kernel {
	var all []*kernel
	define := func(name, doc string, body func(k *kernel)) {
		k := &kernel{name: name, doc: doc}
		body(k)
		all = append(all, k)
	}
	realRow := func(operand int) address { return address{operand: operand} }

	define("multiply", "a = b c, with c conjugated if p[0] is -1", func(k *kernel) {
		k.storeRow(0, 0, k.product(k.loadRow(1, 0), k.loadSigned(2, 0, 3)))
	})
	define("multiplyAdd", "a = b c + d", func(k *kernel) {
		k.storeRow(0, 0, k.productPlus(k.loadRow(1, 0), k.loadRow(2, 0), k.loadRow(3, 0)))
	})
	define("relax", "a += i p[0] c (c b - a)", func(k *kernel) {
		old, c := k.loadRow(0, 0), k.loadRow(2, 0)
		step, p := k.product(c, k.productPlus(c, k.loadRow(1, 0), old.times(-1))).timesI(), k.broadcast(3, 0)
		k.storeRow(0, 0, number{k.mulAdd(step.re, p, old.re), k.mulAdd(step.im, p, old.im)})
	})
	define("scale", "a = b c, for a real c", func(k *kernel) {
		z, c := k.loadRow(1, 0), k.load(realRow(2))
		k.storeRow(0, 0, number{k.mul(z.re, c), k.mul(z.im, c)})
	})
	define("turn", "a *= b[0] + i b[1]", func(k *kernel) {
		k.storeRow(0, 0, k.product(k.loadRow(0, 0), number{k.broadcast(1, 0), k.broadcast(1, 1)}))
	})
	define("addScaled", "a += p[0] b", func(k *kernel) {
		sum, z, c := k.loadRow(0, 0), k.loadRow(1, 0), k.broadcast(2, 0)
		k.storeRow(0, 0, number{k.mulAdd(z.re, c, sum.re), k.mulAdd(z.im, c, sum.im)})
	})
	define("overlap", "a += Re(conj(b) c (p[0] + i p[1])), for a real a", func(k *kernel) {
		z := k.product(k.loadRow(1, 0).conj(), k.loadRow(2, 0))
		sum := k.mulAdd(z.re, k.broadcast(3, 0), k.load(realRow(0)))
		k.store(realRow(0), k.mulAdd(z.im.times(-1), k.broadcast(3, 1), sum))
	})
	define("transmit", "a = c exp(-p[0] b + 2 pi i p[1] b), for real b and c", func(k *kernel) {
		depth := k.load(realRow(1))
		amplitude := k.mul(k.decay(k.mul(depth, k.broadcast(3, 0))), k.load(realRow(2)))
		k.storeRow(0, 0, k.polar(amplitude, k.mul(depth, k.broadcast(3, 1))))
	})
	define("correlate", "a += conj(b) c, conjugated if p[0] is -1", func(k *kernel) {
		sum, z := k.loadRow(0, 0), k.product(k.loadRow(1, 0).conj(), k.loadRow(2, 0))
		k.storeRow(0, 0, number{k.add(sum.re, z.re), k.mulAdd(z.im, k.broadcast(3, 0), sum.im)})
	})
	define("screen", "a = the transmission of a slice of the heights b", screen)
	define("screenSlopes", "a += the slopes with respect to the heights c, from those b of a slice's logarithm", screenSlopes)
	define("weigh", "a += b times the resin that a slice has of the heights c", weigh)
	define("wavelet", "a = the Rayleigh-Sommerfeld kernel", wavelet)
	define("planeWaves", "a = the angular spectrum of a gap", planeWaves)
	define("adam", "one AdamW step on the real parameters a, with the gradient b and the two moments in c", adam)
	return all
}

// wavelet takes lengths in wavelengths: x squared by lane in b, y squared by row in c, and p = gap, gain, the gap's fraction.
func wavelet(k *kernel) {
	gap := k.broadcast(3, 0)
	lateral := k.add(k.load(address{operand: 1}), k.broadcast(2, 0))
	r := k.apply(opSqrt, k.mulAdd(gap, gap, lateral))
	inverse := k.apply(opDiv, k.constant(1), r)
	// This form of r - gap keeps its precision when the gap is thousands of wavelengths.
	turns := k.add(k.apply(opDiv, lateral, k.add(r, gap)), k.broadcast(3, 2))
	z := k.polar(k.mul(k.mul(inverse, inverse), k.broadcast(3, 1)), turns)
	nearField := k.apply(opMul, inverse, k.constant(1/(2*math.Pi)))
	k.storeRow(0, 0, number{k.mulAdd(z.re, nearField, z.im), k.mulAdd(z.im, nearField, z.re.times(-1))})
}

// planeWaves takes a direction's squared sine, by lane in b and by row in c,
// and p = gap in wavelengths, gain, the gap's fraction, and the squared cosine and slope of a taper on grazing rays.
func planeWaves(k *kernel) {
	zero, one, gap := k.constant(0), k.constant(1), k.broadcast(3, 0)
	sine2 := k.add(k.load(address{operand: 1}), k.broadcast(2, 0))
	cosine2 := k.sub(one, sine2)
	travelling := k.apply(opMax, cosine2, zero)
	evanescent := k.sub(travelling, cosine2)
	ramp := k.mul(k.sub(k.add(travelling, evanescent), k.broadcast(3, 3)), k.broadcast(3, 4))
	ramp = k.apply(opSqrt, k.apply(opMin, k.apply(opMax, ramp, zero), one))
	taper := k.mul(k.mul(ramp, ramp), k.add(k.constant(3), ramp.times(-2)))
	amplitude := k.decay(k.mul(k.apply(opSqrt, evanescent), gap).times(2 * math.Pi))
	lag := k.apply(opDiv, k.apply(opMin, sine2, one), k.add(one, k.apply(opSqrt, travelling))) // 1 - cosine
	turns := k.mulAdd(lag.times(-1), gap, k.broadcast(3, 2))
	k.storeRow(0, 0, k.polar(k.mul(k.mul(amplitude, taper), k.broadcast(3, 1)), turns))
}

// adam takes p = 1 - beta1, 1 - beta2, the step, epsilon, and what weight decay keeps.
func adam(k *kernel) {
	gradient, moments := k.load(address{operand: 1}), k.loadRow(2, 0)
	mean := k.mulAdd(k.sub(gradient, moments.re), k.broadcast(3, 0), moments.re)
	square := k.mulAdd(k.mulAdd(gradient, gradient, moments.im.times(-1)), k.broadcast(3, 1), moments.im)
	// Moments that decay into subnormal numbers would slow every step.
	square = k.apply(opMax, square, k.constant(1e-36))
	step := k.apply(opDiv, mean, k.add(k.apply(opSqrt, square), k.broadcast(3, 3)))
	kept := k.mul(k.load(address{}), k.broadcast(3, 4))
	k.storeRow(2, 0, number{mean, square})
	k.store(address{}, k.mulAdd(step.times(-1), k.broadcast(3, 2), kept))
}

// polar is amplitude exp(2 pi i turns): Taylor series at half the angle, then squared.
func (k *kernel) polar(amplitude, turns scalar) number {
	turns = scalar{k.plain(turns), 1}
	x := k.sub(turns, k.apply(opRound, turns))
	x2 := k.mul(x, x)
	var even, odd []float64
	for i, term := 0, 1.0; i < 14; i++ {
		even = append(even, term)
		term *= math.Pi / float64(2*i+1)
		odd = append(odd, term)
		term *= -math.Pi / float64(2*i+2)
	}
	cos, sin := k.polynomial(x2, even[:7]), k.mul(x, k.polynomial(x2, odd[:6]))
	return number{
		k.mul(amplitude, k.mul(k.sub(cos, sin), k.add(cos, sin))),
		k.mul(k.mul(amplitude, sin), k.add(cos, cos)),
	}
}

// decay is exp(-x) for x >= 0, to about 1e-6 and never below 1e-12, which keeps squares of it normal numbers.
func (k *kernel) decay(x scalar) scalar {
	series := []float64{1}
	for i := 1; i < 9; i++ {
		series = append(series, series[i-1]/float64(4*i))
	}
	y := k.apply(opDiv, k.constant(1), k.polynomial(k.apply(opMin, x, k.constant(28)), series))
	y = k.mul(y, y)
	return k.mul(y, y)
}

func (k *kernel) polynomial(x scalar, coefficients []float64) scalar {
	if len(coefficients) == 1 {
		return k.constant(coefficients[0])
	}
	return k.mulAdd(k.polynomial(x, coefficients[1:]), x, k.constant(coefficients[0]))
}
