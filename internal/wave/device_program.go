package wave

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/thzlab/thzlab/internal/opencl"
)

var (
	//go:embed kernels_generated.cl
	generatedMacros string
	//go:embed device.cl
	sharedFunctions string
)

// mostGroupItems suits every GPU, and leaves each item enough registers for the widest butterfly.
const mostGroupItems = 256

// An argument is a buffer, and how kernels declare it.
type argument struct {
	kind, name string
	buffer     *opencl.Buffer
}

// A program is a set of kernels that are written for one size of problem and compiled together. They all take the same buffers,
// and three integers: the entry of their launch, and the first and count of their run.
type program struct {
	queue              *opencl.Queue
	header             string
	arguments          []argument
	buffers            []*opencl.Buffer
	constants, scratch opencl.Buffer
	values             []float32     // of the constants
	twiddlesAt         map[*plan]int // among those, in complex numbers
	sources            []string
	kernels            []*opencl.Kernel
}

// A launch is one call of a kernel, for each of any number of fields.
type launch struct {
	kernel, items, groups int
	scratch               int // floats for each group whose lines are too long for local memory
	entry                 int
}

// newProgram takes the numbers that the kernels and device.cl know by name.
func newProgram(queue *opencl.Queue, numbers map[string]int, arguments ...argument) *program {
	p := &program{queue: queue, twiddlesAt: map[*plan]int{}}
	var defines []string
	for name, value := range numbers {
		defines = append(defines, fmt.Sprintf("#define %s %du\n", name, value))
	}
	slices.Sort(defines) // so that the driver finds the same text in its cache
	p.header = strings.Join(defines, "") + sharedFunctions
	p.arguments = append([]argument{{"const float2", "constants", &p.constants}, {"float2", "scratch", &p.scratch}}, arguments...)
	return p
}

func (p *program) groupItems() int { return min(mostGroupItems, p.queue.GroupSize) }

// constant stores complex numbers, and returns the index of the first.
func (p *program) constant(values []float32) int {
	p.values = append(p.values, values...)
	return (len(p.values) - len(values)) / 2
}

// kernel adds one unless the program has it, and returns its number. The body sees its field's number.
func (p *program) kernel(items int, body string) int {
	var parameters []string
	for _, a := range p.arguments {
		parameters = append(parameters, fmt.Sprintf("__global %s *restrict %s", a.kind, a.name))
	}
	source := fmt.Sprintf("__kernel __attribute__((reqd_work_group_size(%d, 1, 1)))\nvoid NAME(%s, uint entry, uint first, uint count) {\n"+
		"const size_t field = get_group_id(1);\n%s\n}\n", items, strings.Join(parameters, ", "), body)
	if !slices.Contains(p.sources, source) {
		p.sources = append(p.sources, source)
	}
	return slices.Index(p.sources, source)
}

// points returns a launch that runs some code for each point from 0 up to a count.
func (p *program) points(count int, code string) launch {
	items := p.groupItems()
	body := fmt.Sprintf("const uint point = get_global_id(0);\nif (point < %du) {\n%s\n}", count, code)
	return launch{kernel: p.kernel(items, body), items: items, groups: (count + items - 1) / items}
}

// kernelName gives no name that starts with another, which some drivers confuse.
func kernelName(number int) string { return fmt.Sprintf("kernel%dOfProgram", number) }

// compile follows the last kernel.
func (p *program) compile() {
	source := p.header
	for i, kernel := range p.sources {
		source += strings.Replace(kernel, "NAME", kernelName(i), 1)
	}
	var used string
	for macro := range strings.Lines(generatedMacros) {
		if name, _, ok := strings.Cut(strings.TrimPrefix(macro, "#define "), "("); ok && strings.Contains(source, name+"(") {
			used += macro
		}
	}
	for i := range p.sources {
		p.kernels = append(p.kernels, p.queue.Kernel(used+source, kernelName(i)))
	}
	for _, a := range p.arguments {
		p.buffers = append(p.buffers, a.buffer)
	}
	p.queue.Reserve(&p.constants, len(p.values))
	p.queue.Write(&p.constants, 0, p.values)
}

func (p *program) run(launches []launch, fields, first, count int) {
	for _, l := range launches {
		p.queue.Reserve(&p.scratch, l.scratch*l.groups*fields)
		p.queue.Launch(p.kernels[l.kernel], l.items, l.groups, fields, p.buffers, l.entry, first, count)
	}
}

// A device keeps arrays row-major, as complex numbers. Its spectra are in natural order, with the frequency in x along each row.

// eachFrequency gives the index on a device, and the row and column in a sheet, of each entry of a spectrum.
func (p *plan) eachFrequency(visit func(index, row, column int)) {
	positions := make([]int, p.size)
	for f := range positions {
		positions[f] = p.position(f)
	}
	for fy, column := range positions {
		for fx, row := range positions {
			visit(fy*p.size+fx, row, column)
		}
	}
}

func (p *plan) toDevice(spectrum sheet) []float32 {
	values := make([]float32, 2*p.size*p.size)
	p.eachFrequency(func(index, row, column int) {
		at := spectrum.index(row, column)
		values[2*index], values[2*index+1] = spectrum.data[at], spectrum.data[at+lanes]
	})
	return values
}

func (p *plan) fromDevice(spectrum sheet, values []float32) {
	p.eachFrequency(func(index, row, column int) {
		at := spectrum.index(row, column)
		spectrum.data[at], spectrum.data[at+lanes] = values[2*index], values[2*index+1]
	})
}
