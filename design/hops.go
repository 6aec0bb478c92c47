package design

import (
	"slices"

	"github.com/thzlab/thzlab/internal/wave"
)

type hopKey struct {
	in, out  int
	geometry wave.Geometry
}

// A hopCache gives equal hops one kernel, keeps the kernels that a new setup leaves alone, and reuses the memory of the rest.
type hopCache struct {
	wanted         []hopKey
	assigned, pool []*wave.Hop
}

func (c *hopCache) assign() []*wave.Hop {
	exact := func(key hopKey) *wave.Hop {
		for _, h := range c.pool {
			if key == (hopKey{h.In, h.Out, h.Geometry()}) {
				return h
			}
		}
		return nil
	}
	c.assigned = c.assigned[:0]
	for _, key := range c.wanted {
		c.assigned = append(c.assigned, exact(key))
	}
	for i, key := range c.wanted {
		if c.assigned[i] = exact(key); c.assigned[i] != nil {
			continue
		}
		free := slices.IndexFunc(c.pool, func(h *wave.Hop) bool {
			return h.In == key.in && h.Out == key.out && !slices.Contains(c.assigned, h)
		})
		if free < 0 {
			free, c.pool = len(c.pool), append(c.pool, wave.NewHop(key.in, key.out, key.geometry))
		}
		c.pool[free].Set(key.geometry)
		c.assigned[i] = c.pool[free]
	}
	c.pool = slices.DeleteFunc(c.pool, func(h *wave.Hop) bool { // of a window that is no longer in use
		return !slices.ContainsFunc(c.wanted, func(key hopKey) bool { return h.In == key.in && h.Out == key.out })
	})
	return c.assigned
}
