package wave

import (
	"fmt"
	"strings"
)

// A lineKernel writes a kernel that takes each row, or each column, of a field through transforms and the steps between them.
//
// A work group takes a few lines. Each stage of a transform is a phase, in which an item holds one butterfly's values in
// registers, and the items exchange values through local memory between phases. An inverse ends on the values on which the
// next forward transform starts, and the reverse, so a step between the two costs no exchange.
//
// The code of a step sees the value z, its index i along the line, the number of the line, and their x and y.
type lineKernel struct {
	program  *program
	alongY   bool
	count    int // of lines
	prologue string
	source   string // code that sets z, for the first phase
	live     int    // the values from here on are 0
	phases   []*linePhase
}

// A linePhase is one stage of a plan. The stage after the outer ones is the inner radix.
type linePhase struct {
	plan       *plan
	stage      int
	loaded     int // as many values as were live at the start
	stored     int // and at the end
	statements []string
}

func (p *linePhase) inner() bool { return p.stage == len(p.plan.stages) }

func (p *linePhase) radix() int {
	if p.inner() {
		return p.plan.inner
	}
	return p.plan.stages[p.stage].radix
}

// butterflies is also the distance between one butterfly's indices, in the first and the last stage.
func (p *linePhase) butterflies() int { return p.plan.size / p.radix() }

// rows starts a kernel on so many rows. The source sets z for each of the first n values of a row.
func (p *program) rows(count int, prologue string, n int, source string) *lineKernel {
	return &lineKernel{program: p, count: count, prologue: prologue, source: source, live: n}
}

// columns is rows for columns.
func (p *program) columns(count int, prologue string, n int, source string) *lineKernel {
	k := p.rows(count, prologue, n, source)
	k.alongY = true
	return k
}

func (k *lineKernel) enter(p *plan, stage int) *linePhase {
	if len(k.phases) > 0 {
		last := k.phases[len(k.phases)-1]
		if last.plan == p && last.stage == stage {
			return last
		}
		last.stored = k.live
	}
	k.phases = append(k.phases, &linePhase{plan: p, stage: stage, loaded: k.live})
	return k.phases[len(k.phases)-1]
}

// widen makes all the samples of a plan live, with zeros beyond those that were.
func (k *lineKernel) widen(p *plan) *lineKernel {
	k.enter(p, 0)
	k.live = p.size
	return k
}

// crop sets the samples from n on to 0.
func (k *lineKernel) crop(n int) *lineKernel {
	last := k.phases[len(k.phases)-1]
	last.statements = append(last.statements,
		fmt.Sprintf("UNROLL for (uint t = 0; t < %d; t++) if (j + t * %d >= %d) v[t] = 0;", last.radix(), last.butterflies(), n))
	k.live = n
	return k
}

// apply runs code on each live value, between transforms or after the last.
func (k *lineKernel) apply(code string) *lineKernel {
	last := k.phases[len(k.phases)-1]
	last.statements = append(last.statements, k.each(last, k.live, code))
	return k
}

func (k *lineKernel) each(p *linePhase, live int, code string) string {
	place := "x = i, y = line"
	if k.alongY {
		place = "x = line, y = i"
	}
	stride := p.butterflies()
	return fmt.Sprintf("UNROLL for (uint t = 0; t < %d; t++) { const uint i = j + t * %d, %s; if (i < %d) { float2 z = v[t]; %s; v[t] = z; } }",
		(live+stride-1)/stride, stride, place, live, code)
}

// forward transforms the live samples, and leaves the spectrum in natural order.
func (k *lineKernel) forward(p *plan) *lineKernel {
	for stage := range p.stages {
		k.outer(p, stage, "split", k.live)
		k.live = p.size
	}
	last := k.enter(p, len(p.stages))
	last.statements = append(last.statements, fmt.Sprintf("forward%d(v)", p.inner))
	return k
}

// inverse undoes forward, but for a factor of the size, and keeps the first n samples.
func (k *lineKernel) inverse(p *plan, n int) *lineKernel {
	first := k.enter(p, len(p.stages))
	first.statements = append(first.statements, fmt.Sprintf("inverse%d(v)", p.inner))
	for stage := len(p.stages) - 1; stage > 0; stage-- {
		k.outer(p, stage, "join", p.size)
	}
	k.outer(p, 0, "join", n)
	return k.crop(n)
}

// outer adds an outer stage's butterfly, of which only the half is needed for few enough samples.
func (k *lineKernel) outer(p *plan, index int, name string, samples int) {
	s, at := p.stages[index], k.program.twiddles(p)
	for _, earlier := range p.stages[:index] {
		at += len(earlier.twiddles) / 2
	}
	rows, span := s.radix, s.block/s.radix
	if 2*samples <= p.size {
		rows /= 2
	}
	phase := k.enter(p, index)
	phase.statements = append(phase.statements, fmt.Sprintf(
		"{ float w[%d]; UNROLL for (uint t = 0; t < %d; t++) { const float2 c = constants[%d + t * %d + j %% %[4]d]; w[2 * t] = c.x; w[2 * t + 1] = c.y; }"+
			"\n%s%dof%d(v, v, w) }",
		2*(s.radix-1), s.radix-1, at, span, name, rows, s.radix))
}

// twiddles stores a plan's so that neighbouring items read neighbouring factors.
func (p *program) twiddles(of *plan) int {
	if _, known := p.twiddlesAt[of]; !known {
		var values []float32
		for _, s := range of.stages {
			for f := range s.radix - 1 {
				for row := range s.block / s.radix {
					values = append(values, s.twiddles[2*(row*(s.radix-1)+f):][:2]...)
				}
			}
		}
		p.twiddlesAt[of] = p.constant(values)
	}
	return p.twiddlesAt[of]
}

// places gives the position along the line of item j's first value, and the distance to each next one.
func (p *linePhase) places() (first string, step int) {
	if !p.inner() {
		s := p.plan.stages[p.stage]
		step = s.block / s.radix
		return fmt.Sprintf("j / %d * %d + j %% %[1]d", step, s.block), step
	}
	var terms []string
	below := 1
	for _, s := range p.plan.stages { // as in plan.position
		terms, below = append(terms, fmt.Sprintf("j / %d %% %d * %d", below, s.radix, s.block/s.radix)), below*s.radix
	}
	return strings.Join(terms, " + "), 1
}

// exchange is the loop that copies the first live values to or from local memory, where a gap follows each run of so many.
func (p *linePhase) exchange(live, run int, copying string) string {
	first, step := p.places()
	at := fmt.Sprintf("place + t * %d + (place + t * %[1]d) / %d", step, run)
	if step%run == 0 || p.inner() && p.radix() == run { // then the offsets are constants
		at = fmt.Sprintf("place + place / %d + t * %d", run, step+step/run)
	}
	wanted := "true"
	if live < p.plan.size {
		wanted = fmt.Sprintf("j + t * %d < %d", p.butterflies(), live)
	}
	return fmt.Sprintf("{ const uint place = %s; UNROLL for (uint t = 0; t < %d; t++) if (%s) %s; }",
		first, p.radix(), wanted, fmt.Sprintf(copying, "own["+at+"]"))
}

const (
	groupLines = 8  // columns, so that a row of them fills a line of the cache
	banks      = 16 // of local memory, in complex numbers
)

// launch ends the kernel.
func (k *lineKernel) launch(entry int) launch {
	longest, items := k.phases[0].plan, 0
	for _, p := range k.phases {
		if items = max(items, p.butterflies()); p.plan.size > longest.size {
			longest = p.plan
		}
	}
	// The gaps, and the distance between lines, keep neighbouring items in different banks.
	run := longest.inner
	if run%2 == 1 {
		run = longest.size
	}
	pitch := (longest.size + longest.size/run + banks - 1) / banks * banks
	if k.alongY {
		pitch += banks / groupLines
	} else {
		pitch += items % banks
	}
	const complexBytes = 8
	fitting := min(groupLines, k.program.queue.LocalBytes/(complexBytes*pitch), k.program.groupItems())
	lines := max(fitting, 1)
	items = min(items, k.program.groupItems()/lines)
	l := launch{items: lines * items, groups: (k.count + lines - 1) / lines, entry: entry}

	var body strings.Builder
	if k.alongY {
		fmt.Fprintf(&body, "const uint lane = get_local_id(0) %% %du, item = (uint)get_local_id(0) / %[1]d;\n", lines)
	} else {
		fmt.Fprintf(&body, "const uint lane = (uint)get_local_id(0) / %d, item = get_local_id(0) %% %[1]du;\n", items)
	}
	fmt.Fprintf(&body, "const uint line = get_group_id(0) * %d + lane;\n%s\n", lines, k.prologue)
	if fitting > 0 {
		fmt.Fprintf(&body, "__local float2 held[%d];\n__local float2 *own = held + lane * %d;\n", lines*pitch, pitch)
	} else {
		l.scratch = 2 * pitch
		fmt.Fprintf(&body, "__global float2 *own = scratch + (field * %d + line) * %d;\n", k.count, pitch)
	}
	for i, p := range k.phases {
		load := k.each(p, p.loaded, k.source)
		if i > 0 {
			load = p.exchange(p.loaded, run, "v[t] = %s")
			body.WriteString("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n") // a line may be written where another item has read it
		}
		statements := append([]string{load}, p.statements...)
		if p.stored > 0 {
			statements = append(statements, p.exchange(p.stored, run, "%s = v[t]"))
		}
		if p.butterflies() <= items {
			statements = append(statements, "break;") // so that the compiler sees no loop
		}
		fmt.Fprintf(&body, "for (uint j = item; j < %d && line < %d; j += %d) {\nfloat2 v[%d];\nUNROLL for (uint t = 0; t < %[4]d; t++) v[t] = 0;\n%s\n}\n",
			p.butterflies(), k.count, items, p.radix(), strings.Join(statements, "\n"))
	}
	l.kernel = k.program.kernel(l.items, body.String())
	return l
}
