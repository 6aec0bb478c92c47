package wave

// Taps are weights on consecutive samples along one axis.
type Taps struct {
	First   int
	Weights []float64
}

// End is the index after the last sample.
func (t Taps) End() int { return t.First + len(t.Weights) }

// A Sensor takes readings on a device: one for each pair of a column's taps and a row's. It does not change once it is made.
type Sensor struct {
	readings int
	words    []float32 // as device.cl describes them
}

// NewSensor returns one for fields of a size. If it is coherent it weighs the field and then squares, and otherwise it weighs the intensity.
func NewSensor(size int, columns, rows []Taps, coherent bool) *Sensor {
	const heading, entry = 4, 3
	tables := [][]Taps{columns, rows, transposed(size, columns), transposed(size, rows)}
	words := make([]float32, heading+entry*(len(columns)+len(rows)+2*size))
	copy(words, []float32{word(truth(coherent)), word(len(columns)), word(len(rows))})
	at := heading
	for _, table := range tables {
		for _, taps := range table {
			at += copy(words[at:], []float32{word(taps.First), word(len(taps.Weights)), word(len(words))})
			for _, w := range taps.Weights {
				words = append(words, float32(w))
			}
		}
	}
	return &Sensor{len(columns) * len(rows), words}
}

// transposed gives each sample its taps on the readings.
func transposed(size int, readings []Taps) []Taps {
	samples := make([]Taps, size)
	for reading, taps := range readings {
		for i, w := range taps.Weights {
			s := &samples[taps.First+i]
			if s.Weights == nil {
				s.First = reading
			}
			s.Weights = append(append(s.Weights, make([]float64, reading-s.End())...), w)
		}
	}
	return samples
}
