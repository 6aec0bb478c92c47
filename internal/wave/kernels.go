package wave

import "os"

const (
	lanes    = 16
	rowSize  = 2 * lanes // floats in a strip's row: the real parts, then the imaginary parts
	maxRadix = 20
)

// A kernel runs its body n > 0 times. The assembly versions check no bounds.
type kernel func(n int, a, b, c, d operand)

// An operand's rows are stride floats apart, and it advances by step floats at each turn.
type operand struct {
	data         []float32
	stride, step int
}

// skip returns the operand as it is after some turns.
func (o operand) skip(turns int) operand {
	o.data = o.data[turns*o.step:]
	return o
}

// rows walks along the complex rows of a strip.
func rows(data []float32) operand { return operand{data: data, step: rowSize} }

// realRows walks along rows of real values.
func realRows(data []float32) operand { return operand{data: data, step: lanes} }

// fixed is the same at every turn.
func fixed(data []float32) operand { return operand{data: data} }

var unused operand

// outerKernels split a strip by one radix and join it again; the half versions skip its padded half.
type outerKernels struct{ split, splitHalf, join, joinHalf kernel }

// innerKernels finish a transform, start an inverse, or do both around a product with the spectrum.
type innerKernels struct{ forward, inverse, filter kernel }

var kernels = chooseKernels(os.Getenv("THZLAB_KERNELS"))

// chooseKernels returns the named set if this processor runs it, and otherwise its fastest.
func chooseKernels(name string) *kernelSet {
	supported := supportedKernels()
	for _, set := range supported {
		if set.name == name {
			return set
		}
	}
	return supported[0]
}

// Kernels names the kernels in use: "avx512", "avx2" or "go". The variable THZLAB_KERNELS selects a slower set.
func Kernels() string { return kernels.name }

func transposeGo(n int, a, b, _, _ operand) {
	for i := range n {
		to, from := (*[lanes * rowSize]float32)(a.data[i*a.step:]), (*[lanes * rowSize]float32)(b.data[i*b.step:])
		for row := range lanes {
			for lane := range lanes {
				to[row*rowSize+lane] = from[lane*rowSize+row]
				to[row*rowSize+lanes+lane] = from[lane*rowSize+lanes+row]
			}
		}
	}
}

// signs holds the parameter that makes a kernel conjugate an operand, or not.
var signs = []float32{1, -1}

func conjugateIf(conjugate bool) operand {
	if conjugate {
		return fixed(signs[1:])
	}
	return fixed(signs)
}
