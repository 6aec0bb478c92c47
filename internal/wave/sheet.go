package wave

// A sheet is a set of strips in one block of memory.
type sheet struct {
	data   []float32
	height int // rows in a strip
}

func stripsFor(columns int) int { return (columns + lanes - 1) / lanes }

// resize keeps the memory where it can, and does not clear it.
func (s *sheet) resize(columns, height int) {
	s.data, s.height = grow(s.data, stripsFor(columns)*height*rowSize), height
}

func grow(data []float32, n int) []float32 {
	if cap(data) < n {
		return make([]float32, n)
	}
	return data[:n]
}

func (s sheet) strip(i int) []float32 { return s.data[i*s.height*rowSize : (i+1)*s.height*rowSize] }

// band walks across the strips at the i-th 16 rows.
func (s sheet) band(i int) operand {
	return operand{data: s.data[i*lanes*rowSize:], step: s.height * rowSize}
}

func blocks(strip []float32) operand { return operand{data: strip, step: lanes * rowSize} }

// putTransposed makes the first n rows of strip the columns of band i.
func (s sheet) putTransposed(i int, strip []float32, n int) {
	kernels.transpose(stripsFor(n), s.band(i), blocks(strip), unused, unused)
}

func newSheet(columns, height int) (s sheet) {
	s.resize(columns, height)
	return s
}

func (s sheet) index(y, x int) int { return (x/lanes*s.height+y)*rowSize + x%lanes }

// At returns one sample.
func (s sheet) At(y, x int) complex128 {
	i := s.index(y, x)
	return complex(float64(s.data[i]), float64(s.data[i+lanes]))
}

// Set changes one sample.
func (s sheet) Set(y, x int, v complex128) {
	i := s.index(y, x)
	s.data[i], s.data[i+lanes] = float32(real(v)), float32(imag(v))
}
