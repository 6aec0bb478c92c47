package wave

import (
	"math"
	"runtime"

	"github.com/thzlab/thzlab/internal/opencl"
	"github.com/thzlab/thzlab/internal/parallel"
)

// word gives a count or an index the form in which it travels among floats.
func word(n int) float32 { return math.Float32frombits(uint32(n)) }

func truth(b bool) int {
	if b {
		return 1
	}
	return 0
}

// A parcel gathers all that describes a batch, so that it crosses the bus in one piece.
type parcel struct {
	opencl.Buffer
	size   int
	pieces []piece
	lent   map[*float32]int
	copies []float32
}

type piece struct {
	at     int
	values []float32
}

func (p *parcel) reset() {
	p.size, p.pieces, p.copies, p.lent = 0, p.pieces[:0], p.copies[:0], map[*float32]int{}
}

// place returns an index that is even, as complex numbers need.
func (p *parcel) place(values []float32) (at int) {
	at, p.pieces = p.size, append(p.pieces, piece{p.size, values})
	p.size += len(values) + len(values)%2
	return at
}

// add takes a copy of some values.
func (p *parcel) add(values ...float32) (at int) {
	p.copies = append(p.copies, values...)
	return p.place(p.copies[len(p.copies)-len(values):])
}

// lend takes an array that stays as it is until send. One that was lent already is sent once.
func (p *parcel) lend(values []float32) (at int) {
	at, known := p.lent[&values[0]]
	if !known {
		at = p.place(values)
		p.lent[&values[0]] = at
	}
	return at
}

func (p *parcel) send(q *opencl.Queue) {
	if q.Mirror(&p.Buffer, p.size) != nil {
		return
	}
	const floatsPerCore = 1 << 17 // fewer are copied before another core has woken
	cores := min(1+p.size/floatsPerCore, runtime.GOMAXPROCS(0))
	_ = parallel.Each(cores, func(core int) error { // no copy fails
		for _, piece := range p.pieces {
			if piece.at*cores/p.size == core {
				copy(p.Host[piece.at:], piece.values)
			}
		}
		return nil
	})
	q.Upload(&p.Buffer, p.size)
}

// A shelf keeps arrays of complex numbers on a device for as long as there is room.
type shelf[K comparable] struct {
	opencl.Buffer
	at   map[K]int // in complex numbers
	used int
}

// stock gives each key a place, and returns those whose arrays have yet to be filled.
func (s *shelf[K]) stock(q *opencl.Queue, keys []K, size func(K) int) (missing []K) {
	place := func() {
		for _, key := range keys {
			if _, known := s.at[key]; !known {
				s.at[key], missing = s.used, append(missing, key)
				s.used += size(key)
			}
		}
	}
	if s.at != nil {
		if place(); 2*s.used <= s.Len() {
			return missing
		}
	}
	s.at, s.used, missing = map[K]int{}, 0, nil
	place()
	if 2*s.used > s.Len() {
		q.Reserve(&s.Buffer, 2*s.used*shelfRoom)
	}
	return missing
}

// shelfRoom lets a shelf hold what two different batches need, so that they can take turns.
const shelfRoom = 2
