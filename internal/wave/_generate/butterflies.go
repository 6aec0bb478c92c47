package main

import (
	"fmt"
	"math"
	"sync"
)

// The radices of the transforms. An outer radix splits a strip and has twiddle factors;
// an inner radix finishes the transform on adjacent rows.
var (
	outerRadices = []int{4, 6, 8, 10, 12, 16, 20}
	innerRadices = []int{4, 8, 9, 10, 12, 15, 16, 18, 20}
)

// A sequence computes its elements when they are first asked for. Asking in a good order
// is all the scheduling that the kernels get.
type sequence func(i int) number

// dft returns X[f] = sum over t of x[t] exp(sign 2 pi i f t / n). The inverse takes the factors
// in the opposite order, so that it can start on a group of values as soon as the forward transform ends it.
func (k *kernel) dft(n int, sign float64, x sequence) sequence {
	first, second := factors(n, sign)
	if second == 1 {
		all := sync.OnceValue(func() []number { return k.primeDFT(n, sign, x) })
		return func(f int) number { return all()[f] }
	}
	coprime := gcd(first, second) == 1 // Good-Thomas indices then need no twiddle factors
	columns := make([]sequence, second)
	for b := range columns {
		columns[b] = k.dft(first, sign, func(a int) number {
			if coprime {
				return x((second*a + first*b) % n)
			}
			return x(second*a + b)
		})
	}
	rows := make([]sequence, first)
	for f := range rows {
		rows[f] = k.dft(second, sign, func(b int) number {
			if coprime {
				return columns[b](f)
			}
			return k.rotate(columns[b](f), sign*float64(f*b)/float64(n))
		})
	}
	return func(f int) number {
		if coprime {
			return rows[f%first](f % second)
		}
		return rows[f%first](f / first)
	}
}

// factors splits n, into coprime parts where it can. The second is 1 for a prime.
func factors(n int, sign float64) (first, second int) {
	first, second = n, 1
	for a := 2; a*a <= n; a++ {
		if n%a == 0 && (second == 1 || gcd(a, n/a) == 1 || gcd(first, second) != 1) {
			first, second = a, n/a
		}
	}
	if sign > 0 && second != 1 {
		return second, first
	}
	return first, second
}

func gcd(a, b int) int {
	if b == 0 {
		return a
	}
	return gcd(b, a%b)
}

// rotate multiplies by exp(2 pi i turns).
func (k *kernel) rotate(z number, turns float64) number {
	sin, cos := math.Sincos(2 * math.Pi * turns)
	return k.plus(z.times(cos), z.timesI().times(sin))
}

// primeDFT pairs x[t] with x[n-t], which halves the multiplications.
func (k *kernel) primeDFT(n int, sign float64, x sequence) []number {
	out := make([]number, n)
	x0 := x(0)
	if n == 2 {
		x1 := x(1)
		return []number{k.plus(x0, x1), k.minus(x0, x1)}
	}
	var sums, differences []number
	out[0] = x0
	for t := 1; t <= n/2; t++ {
		a, b := x(t), x(n-t)
		sums, differences = append(sums, k.plus(a, b)), append(differences, k.minus(a, b))
		out[0] = k.plus(out[0], sums[t-1])
	}
	for f := 1; f <= n/2; f++ {
		even, odd := x0, number{}
		for t := 1; t <= n/2; t++ {
			sin, cos := math.Sincos(sign * 2 * math.Pi * float64(f*t) / float64(n))
			even, odd = k.plus(even, sums[t-1].times(cos)), k.plus(odd, differences[t-1].times(sin))
		}
		out[f], out[n-f] = k.plus(even, odd.timesI()), k.minus(even, odd.timesI())
	}
	return out
}

// storeAll stores the first keep of a transform's n outputs, each group as it is finished.
func (k *kernel) storeAll(n, keep int, sign float64, x sequence) {
	first, _ := factors(n, sign)
	for group := range first {
		for f := group; f < keep; f += first {
			k.storeRow(0, f, x(f))
		}
	}
}

// twiddle multiplies by the factor for row i > 0, which operand 2 holds.
func (k *kernel) twiddle(z number, i int, sign float64) number {
	if i == 0 {
		return z
	}
	return k.product(z, number{k.broadcast(2, 2*i-2), k.broadcast(2, 2*i-1).times(-sign)})
}

// split is a decimation-in-frequency step of the forward transform, of which only the first rows are non-zero.
func split(radix, rows int) *kernel {
	k := &kernel{name: fmt.Sprintf("split%dof%d", rows, radix)}
	x := k.dft(radix, -1, func(t int) number {
		if t >= rows {
			return number{}
		}
		return k.loadRow(1, t)
	})
	k.storeAll(radix, radix, -1, func(f int) number { return k.twiddle(x(f), f, -1) })
	return k
}

// join undoes split, but for a factor of radix, and keeps only the first rows.
func join(radix, rows int) *kernel {
	k := &kernel{name: fmt.Sprintf("join%dof%d", rows, radix)}
	k.storeAll(radix, rows, 1, k.dft(radix, 1, func(f int) number { return k.twiddle(k.loadRow(1, f), f, 1) }))
	return k
}

// inPlace is the last step of a transform, on adjacent rows.
func inPlace(name string, radix int, sign float64) *kernel {
	k := &kernel{name: fmt.Sprint(name, radix), fixedStride: map[int]int{0: rowSize}}
	k.storeAll(radix, radix, sign, k.dft(radix, sign, func(t int) number { return k.loadRow(0, t) }))
	return k
}

// filter ends the forward transform, multiplies by the spectrum in operand 1 and starts the inverse, all in registers.
func filter(radix int) *kernel {
	k := &kernel{name: fmt.Sprint("filter", radix), fixedStride: map[int]int{0: rowSize}}
	x := k.dft(radix, -1, func(t int) number { return k.loadRow(0, t) })
	k.storeAll(radix, radix, 1, k.dft(radix, 1, func(f int) number { return k.product(x(f), k.loadSigned(1, f, 2)) }))
	return k
}

// loadSigned loads a row, and conjugates it if the first float of the sign operand is -1.
func (k *kernel) loadSigned(operand, row, sign int) number {
	z := k.loadRow(operand, row)
	return number{z.re, k.mul(z.im, k.broadcast(sign, 0))}
}
