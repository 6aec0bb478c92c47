package design

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/datafile"
	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/picture"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/table"
)

// maxCandidates leaves room for a checkpoint, in which an optimizer has several arrays for each layer.
const maxCandidates = 16 * MaxLayers

// A sourceLayer is one layer as its file has it.
type sourceLayer struct {
	source       string // the file, and the array within it
	values, imag *mat.Dense
	picture      bool // the values run from 0 for black to 1 for white
}

func (o ImportOptions) readLayers(l Layers) (layers []sourceLayer, err error) {
	if len(families(o.Files)) == 1 && slices.IsSorted(o.Files) && !slices.IsSortedFunc(o.Files, byNumber) {
		return nil, fmt.Errorf("the files are in alphabetical order, which puts 10 before 2 (%s); list them by number", firstNames(o.Files))
	}
	for _, name := range o.Files {
		found, err := o.layersIn(name, l)
		if err != nil {
			return nil, err
		}
		if layers = append(layers, found...); len(layers) > MaxLayers {
			return nil, fmt.Errorf("there are %d layers or more and the design has layers.count = %d", len(layers), l.Count)
		}
	}
	return layers, nil
}

func (o ImportOptions) layersIn(name string, l Layers) (layers []sourceLayer, err error) {
	data, err := safefile.Read(name)
	if err != nil {
		return nil, err
	}
	file, err := datafile.Open(data)
	switch _, unnamed := file.Arrays[""]; {
	case err != nil:
	case o.Arrays != nil && (unnamed || file.Arrays == nil):
		err = errors.New("it holds no named arrays; leave out Options.Arrays")
	case file.Kind == datafile.Text:
		values, err := table.ReadMatrix(name, data)
		return []sourceLayer{{source: name, values: values}}, err
	case file.Kind == datafile.Picture:
		layers = []sourceLayer{{source: name, picture: true}}
		layers[0].values, err = picture.Levels(data)
	default:
		layers, err = o.layersOfArrays(name, file, l)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return layers, nil
}

func (o ImportOptions) layersOfArrays(fileName string, file datafile.File, l Layers) (layers []sourceLayer, err error) {
	stacks, n := map[string]ndarray.Array{}, l.Features
	var shapes []string
	for _, name := range slices.Sorted(maps.Keys(file.Arrays)) {
		if stack, ok := file.Kind.Stack(file.Arrays[name], n, n); ok {
			stacks[name] = stack
		}
		shapes = append(shapes, strings.TrimSpace(fmt.Sprint(name, " ", file.Arrays[name].Shape)))
	}
	if len(stacks) == 0 {
		return nil, fmt.Errorf("the design has layers.features = %d, and no array here is [%[1]d %[1]d] or a stack of such: it holds %s", n, firstNames(shapes))
	}
	if len(stacks) > maxCandidates {
		return nil, fmt.Errorf("it holds %d arrays of the layers' size; the limit is %d, so save the layers alone", len(stacks), maxCandidates)
	}
	names, err := o.choose(slices.SortedFunc(maps.Keys(stacks), byNumber))
	for _, name := range names {
		stack := stacks[name]
		for i := range min(stack.Shape[0], MaxLayers+1) {
			layer := sourceLayer{source: strings.TrimSpace(fileName + " " + name), values: mat.NewDense(n, n, stack.Data[i*n*n:][:n*n])}
			if stack.Imag != nil {
				layer.imag = mat.NewDense(n, n, stack.Imag[i*n*n:][:n*n])
			}
			layers = append(layers, layer)
		}
	}
	return layers, err
}

// choose picks the layers from the names of the arrays of their size. Unasked, it takes one family of names that differ
// only in their numbers: the only one, or else the only one that is named for the layers' unit.
func (o ImportOptions) choose(names []string) (chosen []string, err error) {
	for _, pattern := range o.Arrays {
		matching := namesWhere(names, func(name string) bool {
			matches, _ := filepath.Match(pattern, name) // a malformed pattern matches nothing
			return matches || name == pattern
		})
		if len(matching) == 0 {
			return nil, fmt.Errorf("no array of the layers' size is called %q; choose from %s", pattern, firstNames(names))
		}
		chosen = append(chosen, matching...)
	}
	if chosen != nil {
		return chosen, nil
	}
	if exact := strings.ReplaceAll(o.As, "-", "_"); slices.Contains(names, exact) {
		return []string{exact}, nil
	}
	quantity, _, _ := strings.Cut(o.As, "-")
	mentioning := func(word string) []string {
		return namesWhere(names, func(name string) bool { return strings.Contains(strings.ToLower(name), word) })
	}
	chosen = names
	if named := mentioning(quantity); len(named) > 0 && len(mentioning("amp")) == 0 { // amplitudes must not be dropped unasked
		chosen = named
	}
	if len(families(chosen)) > 1 {
		return nil, fmt.Errorf("the layers could be %s; choose with Options.Arrays=NAME, with commas between names or a * for the numbers",
			firstNames(families(names)))
	}
	return chosen, nil
}

func namesWhere(names []string, keep func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !keep(name) })
}

var digitRuns = regexp.MustCompile(`[0-9]+`)

// families lists the names with a * for each number.
func families(names []string) (patterns []string) {
	for _, name := range names {
		patterns = append(patterns, digitRuns.ReplaceAllString(name, "*"))
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}

// byNumber puts layer2 before layer10.
func byNumber(a, b string) int {
	padded := func(name string) string {
		return digitRuns.ReplaceAllStringFunc(name, func(number string) string { return fmt.Sprintf("%020s", number) })
	}
	return cmp.Or(strings.Compare(padded(a), padded(b)), strings.Compare(a, b))
}

// firstNames lists the first few names.
func firstNames(names []string) string {
	const shown = 8
	text := fmt.Sprintf("%.80q", names[:min(shown, len(names))])
	if len(names) > shown {
		text += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return text
}
