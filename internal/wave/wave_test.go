package wave

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"
	"pgregory.net/rapid"
)

func eachKernelSet(t *testing.T, test func(t *testing.T)) {
	defer func(chosen *kernelSet) { kernels = chosen }(kernels)
	for _, set := range supportedKernels() {
		kernels = set
		t.Run(set.name, test)
	}
}

func fieldOf(n int, value func(y, x int) complex128) *Field {
	f := NewField(n)
	for y := range n {
		for x := range n {
			f.Set(y, x, value(y, x))
		}
	}
	return f
}

func randomField(n int, seed uint64) *Field {
	rng := rand.New(rand.NewPCG(seed, 0))
	return fieldOf(n, func(int, int) complex128 { return cmplx.Rect(1, 2*math.Pi*rng.Float64()) })
}

func propagate(stack Stack, backward bool, src *Field) *Field {
	dst := NewField(stack.Hops[len(stack.Hops)-1].Out)
	if backward {
		dst = NewField(stack.Hops[0].In)
	}
	new(Pass).Run(stack, backward, dst, src, false)
	return dst
}

func geometry(wavelength, pitch, gap, shiftX, shiftY float64) Geometry {
	return Geometry{Wavelength: wavelength, Pitch: pitch, Gap: gap, ShiftX: shiftX, ShiftY: shiftY}
}

func oneHop(src *Field, out int, g Geometry) *Field {
	return propagate(Stack{Hops: []*Hop{NewHop(src.Size(), out, g)}}, false, src)
}

// directSum is the relative L2 error of got, on about 100 of its samples, against a float64 sum over the input.
func directSum(got, src *Field, kernel func(lagY, lagX int) complex128) float64 {
	var errorPower, power float64
	for i := 0; i < got.Size()*got.Size(); i += got.Size()*got.Size()/100 | 1 {
		y, x := i/got.Size(), i%got.Size()
		var want complex128
		for v := range src.Size() {
			for u := range src.Size() {
				want += src.At(v, u) * kernel(y-v, x-u)
			}
		}
		errorPower += math.Pow(cmplx.Abs(got.At(y, x)-want), 2)
		power += math.Pow(cmplx.Abs(want), 2)
	}
	return math.Sqrt(errorPower / power)
}

func rayleighSommerfeld(in, out int, g Geometry) func(int, int) complex128 {
	return func(lagY, lagX int) complex128 {
		centre := float64(out-in) / 2
		x, y := (float64(lagX)-centre)*g.Pitch+g.ShiftX, (float64(lagY)-centre)*g.Pitch+g.ShiftY
		r := math.Sqrt(x*x + y*y + g.Gap*g.Gap)
		return complex(1/(2*math.Pi*r), -1/g.Wavelength) * cmplx.Rect(g.Gap/(r*r)*g.Pitch*g.Pitch, 2*math.Pi*r/g.Wavelength)
	}
}

// bandLimited is the angular spectrum on a grid of an odd m samples, transformed back by gonum.
func bandLimited(in, out, m int, g Geometry) func(int, int) complex128 {
	fft := fourier.NewCmplxFFT(m)
	centre := float64(out-in) / 2 * g.Pitch
	lags := in + out - 1
	byLagX := make([][]complex128, lags)
	row := make([]complex128, m)
	for v := range m {
		for u := range row {
			fx, fy := fft.Freq(u)/g.Pitch, fft.Freq(v)/g.Pitch
			fz := cmplx.Sqrt(complex(1/(g.Wavelength*g.Wavelength)-fx*fx-fy*fy, 0))
			turns := fz*complex(g.Gap, 0) + complex(fx*(g.ShiftX-centre)+fy*(g.ShiftY-centre), 0)
			row[u] = cmplx.Exp(2i*math.Pi*turns) / complex(float64(m*m), 0)
		}
		fft.Sequence(row, row)
		for i := range byLagX {
			byLagX[i] = append(byLagX[i], row[(i-in+1+m)%m])
		}
	}
	for _, column := range byLagX {
		fft.Sequence(column, column)
	}
	return func(lagY, lagX int) complex128 { return byLagX[lagX+in-1][(lagY+m)%m] }
}

func TestEveryRadixMatchesGonum(t *testing.T) {
	eachKernelSet(t, func(t *testing.T) {
		seen := map[int]bool{}
		for least := 1; least < 5000; least += 1 + least/40 {
			p := planFor(least)
			if seen[p.size] {
				continue
			}
			seen[p.size] = true
			for _, n := range []int{p.size / 2, p.size} {
				checkTransform(t, p, n)
			}
		}
	})
}

func checkTransform(t *testing.T, p *plan, n int) {
	const lane = 11
	rng := rand.New(rand.NewPCG(1, 2))
	src, buffer, back := make([]float32, n*rowSize), make([]float32, lanes*stripsFor(p.size)*rowSize), make([]float32, n*rowSize)
	for i := range src {
		src[i] = rng.Float32() - 0.5
	}
	at := func(strip []float32, row int) complex128 {
		return complex128(complex(strip[row*rowSize+lane], strip[row*rowSize+lanes+lane]))
	}
	want := make([]complex128, p.size)
	for row := range n {
		want[row] = at(src, row)
	}
	fourier.NewCmplxFFT(p.size).Coefficients(want, want)
	p.forward(buffer, src, n)
	for f := range want {
		if got := at(buffer, p.position(f)); cmplx.Abs(got-want[f]) > 1e-6*math.Sqrt(float64(p.size)) {
			t.Fatalf("size %d, %d rows, frequency %d: got %v, want %v", p.size, n, f, got, want[f])
		}
	}
	var transposed sheet
	transposed.resize(p.size, lanes)
	p.forwardInto(transposed.band(0), buffer, src, n)
	p.inverseFrom(back, buffer, transposed.band(0), n)
	for i := range back {
		if got := back[i] / float32(p.size); math.Abs(float64(got-src[i])) > 1e-6 {
			t.Fatalf("size %d, %d rows, round trip: got %v, want %v", p.size, n, got, src[i])
		}
	}
}

func TestHopMatchesDirectSum(t *testing.T) {
	eachKernelSet(t, func(t *testing.T) {
		for _, c := range []struct {
			in, out int
			g       Geometry
		}{
			{50, 67, geometry(0.75, 0.24, 20, 0.31, -0.77)},
			{41, 18, geometry(0.75, 0.24, 3, 0, 0)},
			{1, 3, geometry(0.75, 0.24, 5, 0, 0)},
			{32, 32, geometry(0.000532, 0.008, 50, 0.003, 0)},
		} {
			src := randomField(c.in, 1)
			if e := directSum(oneHop(src, c.out, c.g), src, rayleighSommerfeld(c.in, c.out, c.g)); !(e < 1e-4) {
				t.Errorf("%+v: error %.2g", c, e)
			}
		}
	})
}

func TestCoarseHopIsBandLimited(t *testing.T) {
	for _, c := range []struct {
		in, out int
		g       Geometry
	}{
		{60, 60, geometry(0.75, 0.4, 3, 0, 0)},
		{34, 61, geometry(0.75, 0.3975, 9, 0.3, -0.5)},
		{40, 40, geometry(0.75, 0.24, 0.2, 0.1, 0)},
		{40, 30, geometry(0.75, 1.5, 30, 0, 0.4)},
	} {
		src, want := randomField(c.in, 2), bandLimited(c.in, c.out, 1215, c.g)
		eachKernelSet(t, func(t *testing.T) {
			if e := directSum(oneHop(src, c.out, c.g), src, want); !(e < 0.01) {
				t.Errorf("%+v: error %.2g", c, e)
			}
		})
	}
}

func TestNoGapIsTheIdentity(t *testing.T) {
	src := randomField(20, 3)
	identity := func(y, x int) complex128 {
		if y == 3 && x == 3 {
			return 1
		}
		return 0
	}
	if e := directSum(oneHop(src, 26, Geometry{Wavelength: 0.75, Pitch: 0.4}), src, identity); !(e < 1e-5) {
		t.Errorf("error %.2g", e)
	}
}

func drawGeometry(t *rapid.T) Geometry {
	length := func(name string, low, high int) float64 {
		return float64(rapid.IntRange(low, high).Draw(t, name)) / 100
	}
	return geometry(0.75, length("pitch", 15, 150), length("gap", 0, 6000), length("x", -100, 100), length("y", -100, 100))
}

// Power iteration finds the field that a hop amplifies most, which is the one that training would exploit.
func TestNoFieldGainsPower(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in, out := rapid.IntRange(8, 40).Draw(t, "in"), rapid.IntRange(8, 40).Draw(t, "out")
		stack := Stack{Hops: []*Hop{NewHop(in, out, drawGeometry(t))}}
		if gain := largestGain(stack); !(gain < 1.002) {
			t.Fatalf("gain %v", gain)
		}
	})
}

func largestGain(stack Stack) (gain float64) {
	var p Pass
	in := stack.Hops[0].In
	src, dst := randomField(in, 4), NewField(stack.Hops[len(stack.Hops)-1].Out)
	for range 20 {
		p.Run(stack, false, dst, src, true)
		gain = max(gain, dst.Power()/src.Power())
		p.Adjoint(dst, NoSlopes, true)
		src = p.Gradient(0)
		src.SetScaled(src, Pixels{1, in}, []float32{float32(1 / math.Sqrt(src.Power()))})
	}
	return gain
}

// A solid layer's corrections are fitted, so nothing but this test keeps them from amplifying. The resin here absorbs nothing.
func TestNoFieldGainsPowerInASolidLayer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		part := resinPart(16, 0.5, 0.5+float64(rapid.IntRange(1, 15).Draw(t, "relief"))/10)
		part.Index, part.Cells = complex(float64(rapid.IntRange(14, 18).Draw(t, "index"))/10, 0), rapid.IntRange(0, 4).Draw(t, "cells")
		hop := func(a, b Part) *Hop {
			return NewHop(32, 32, Geometry{Wavelength: part.Wavelength, Pitch: part.Pitch, Gap: 8, Faces: FacesOf(a, b, false)})
		}
		stack := Stack{[]*Hop{hop(Part{}, part), hop(part, Part{})}, []Layer{new(Solid)}}
		stack.Layers[0].Shape(part, randomHeights(part, rapid.Uint64().Draw(t, "seed")), 0)
		if gain := largestGain(stack); !(gain < 1.002) {
			t.Fatalf("gain %v", gain)
		}
	})
}

func TestAdjointAndReciprocity(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(4, 40)
		a, layer, b := size.Draw(t, "a"), size.Draw(t, "layer"), size.Draw(t, "b")
		first, second := drawGeometry(t), drawGeometry(t)
		stack := Stack{Hops: []*Hop{NewHop(a, layer, first), NewHop(layer, b, second)}, Layers: []Layer{&Thin{mask: randomField(layer, 5)}}}
		u, v := randomField(a, 6), randomField(b, 7)
		tolerance := 1e-5 * float64(a*b)
		for _, backward := range []bool{false, true} {
			src, seed, input := u, v, 0
			if backward {
				src, seed, input = v, u, 2
			}
			var p Pass
			dst := NewField(seed.Size())
			p.Run(stack, backward, dst, src, true)
			p.Adjoint(seed, NoSlopes, true)
			if left, right := seed.Dot(dst), p.Gradient(input).Dot(src); !(math.Abs(left-right) < tolerance) {
				t.Fatalf("backward %v: <v, Au> = %v but <A'v, u> = %v", backward, left, right)
			}
		}
		conj := func(f *Field) *Field {
			return fieldOf(f.Size(), func(y, x int) complex128 { return cmplx.Conj(f.At(y, x)) })
		}
		if there, back := conj(v).Dot(propagate(stack, false, u)), conj(u).Dot(propagate(stack, true, v)); !(math.Abs(there-back) < tolerance) {
			t.Fatalf("coupling from A to B is %v, from B to A %v", there, back)
		}
	})
}

func TestPixels(t *testing.T) {
	eachKernelSet(t, func(t *testing.T) {
		grid, rate := Pixels{7, 3}, complex(-0.26, 6.05)
		values, power := make([]float32, 49), make([]float32, 49)
		for i := range values {
			values[i] = float32(i) / 5
		}
		f := NewField(21)
		f.SetExp(grid, values, rate)
		f.SumPower(grid, power)
		wide := NewField(41)
		wide.SetScaled(randomField(41, 8), grid, values)
		for i, v := range values {
			want := cmplx.Exp(rate * complex(float64(v), 0))
			if got := f.At(i/7*3+2, i%7*3+1); cmplx.Abs(got-want) > 1e-5 {
				t.Fatalf("exp at %d: got %v, want %v", i, got, want)
			}
			if want := 9 * math.Pow(cmplx.Abs(want), 2); math.Abs(float64(power[i])-want) > 1e-4 {
				t.Fatalf("power at %d: got %v, want %v", i, power[i], want)
			}
			if got := cmplx.Abs(wide.At(10+i/7*3, 10+i%7*3)); math.Abs(got-float64(v)) > 1e-5 {
				t.Fatalf("scaled at %d: got %v, want %v", i, got, v)
			}
		}
		if got, want := wide.Power(), 9*48*49*97/6/25.0; math.Abs(got/want-1) > 1e-5 {
			t.Errorf("power %v, want %v", got, want)
		}
	})
}

func TestAdamFollowsItsDefinition(t *testing.T) {
	eachKernelSet(t, func(t *testing.T) {
		const n = 19
		adam, values, gradient := NewAdam(n), make([]float32, n), make([]float32, n)
		var want, m, v [n]float64
		for step := 1; step <= 5; step++ {
			for i := range n {
				g := math.Sin(float64(i*step + 1))
				gradient[i] = float32(g)
				m[i], v[i] = 0.9*m[i]+0.1*g, 0.99*v[i]+0.01*g*g
				mean, square := m[i]/(1-math.Pow(0.9, float64(step))), v[i]/(1-math.Pow(0.99, float64(step)))
				want[i] -= 0.1 * (mean/(math.Sqrt(square)+1e-3) + 0.5*want[i])
			}
			adam.Update(values, gradient, AdamStep{Number: step, Rate: 0.1, Beta1: 0.9, Beta2: 0.99, Epsilon: 1e-3, WeightDecay: 0.5})
		}
		for i := range n {
			if math.Abs(float64(values[i])-want[i]) > 1e-5 {
				t.Errorf("parameter %d: got %v, want %v", i, values[i], want[i])
			}
		}
	})
}

func benchmarkStack(n, layers int) Stack {
	h := NewHop(n, n, Geometry{Wavelength: 0.75, Pitch: 0.24, Gap: 20})
	stack := Stack{Hops: []*Hop{h}}
	for i := range layers {
		stack.Hops, stack.Layers = append(stack.Hops, h), append(stack.Layers, &Thin{mask: randomField(n, uint64(i))})
	}
	return stack
}

// BenchmarkHop gives the time of one hop within a stack, also per N^2 log N so that sizes compare.
func BenchmarkHop(b *testing.B) {
	for _, n := range []int{200, 64, 96, 137, 250, 333, 600, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			var p Pass
			stack, src, dst := benchmarkStack(n, 5), randomField(n, 9), NewField(n)
			p.Run(stack, false, dst, src, false)
			for b.Loop() {
				p.Run(stack, false, dst, src, false)
			}
			perHop := float64(b.Elapsed().Nanoseconds()) / float64(6*b.N)
			b.ReportMetric(perHop/1000, "us/hop")
			b.ReportMetric(perHop/(float64(n*n)*math.Log2(float64(n))), "ns/N2logN")
		})
	}
}

func BenchmarkRebuild(b *testing.B) {
	for name, pitch := range map[string]float64{"sampled": 0.24, "band-limited": 0.4} {
		b.Run(name, func(b *testing.B) {
			var scratch builder
			g := Geometry{Wavelength: 0.75, Pitch: pitch, Gap: 10}
			h := NewHop(200, 200, g)
			for b.Loop() {
				g.ShiftX += 1e-6
				h.Set(g)
				scratch.build(h)
			}
		})
	}
}

// BenchmarkSolidSample is one pass and its adjoint through three solid layers.
func BenchmarkSolidSample(b *testing.B) {
	stack, part := benchmarkStack(200, 3), resinPart(100, 0.495, 1.533)
	for i := range stack.Layers {
		stack.Layers[i] = new(Solid)
		stack.Layers[i].Shape(part, randomHeights(part, uint64(i)), 0)
	}
	var p Pass
	src, dst := randomField(200, 9), NewField(200)
	for b.Loop() {
		p.Run(stack, false, dst, src, true)
		p.Adjoint(dst, HeightSlopes, false)
	}
}
