package design

import (
	"slices"
	"sync"

	"github.com/thzlab/thzlab/internal/wave"
)

// A hopPool gives equal hops one kernel, keeps the kernels that a new setup leaves alone, and reuses the memory of the rest.
// The Simulators of an Engine share one, since kernels are most of what many cores have to keep in their common cache.
type hopPool struct {
	sync.Mutex
	hops  []*wave.Hop
	users map[*wave.Hop]int
}

func newHopPool() *hopPool { return &hopPool{users: map[*wave.Hop]int{}} }

// exchange takes back the hops that a Simulator holds, and returns the wanted ones in the same memory.
func (p *hopPool) exchange(held []*wave.Hop, wanted []wave.HopKey) []*wave.Hop {
	if slices.EqualFunc(held, wanted, func(h *wave.Hop, key wave.HopKey) bool { return h.HopKey == key }) {
		return held
	}
	p.Lock()
	defer p.Unlock()
	// The search starts among those that were just given back, which are still in this core's cache.
	for i, h := range held {
		p.users[h]--
		if at := slices.Index(p.hops, h); i < at {
			p.hops[i], p.hops[at] = h, p.hops[i]
		}
	}
	held = slices.Grow(held[:0], len(wanted))[:len(wanted)]
	clear(held)
	take := func(i int, suits func(*wave.Hop) bool) {
		if at := slices.IndexFunc(p.hops, suits); held[i] == nil && at >= 0 {
			held[i] = p.hops[at]
			p.users[held[i]]++
		}
	}
	exact := func(i int) { take(i, func(h *wave.Hop) bool { return h.HopKey == wanted[i] }) }
	for i := range wanted {
		exact(i)
	}
	for i, key := range wanted {
		if exact(i); held[i] != nil {
			continue
		}
		if take(i, func(h *wave.Hop) bool { return p.users[h] == 0 && h.In == key.In && h.Out == key.Out }); held[i] != nil {
			held[i].Set(key.Geometry)
		} else {
			p.hops = append(p.hops, wave.NewHop(key.In, key.Out, key.Geometry))
			exact(i)
		}
	}
	p.hops = slices.DeleteFunc(p.hops, func(h *wave.Hop) bool { // of a window that is no longer in use
		stale := p.users[h] == 0 && !slices.ContainsFunc(wanted, func(key wave.HopKey) bool { return h.In == key.In && h.Out == key.Out })
		if stale {
			delete(p.users, h)
		}
		return stale
	})
	return held
}
