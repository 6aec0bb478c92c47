package design

import (
	"encoding/json"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/thzlab/thzlab/internal/ndarray"
)

// A mapping's model keeps its pairs under these names, so that it needs none of its design's files.
const (
	caseNames       = "case_names"
	caseObjects     = "case_objects"
	caseTargets     = "case_targets"
	caseWavelengths = "case_wavelengths_mm"
)

func (d Design) storePairs(archive ndarray.Archive) error {
	if d.Pairs == nil {
		return nil
	}
	objects := ndarray.Array{Shape: []int{len(d.Pairs), d.Input.Pixels, d.Input.Pixels}}
	targets := ndarray.Array{Shape: []int{len(d.Pairs), d.Output.Pixels, d.Output.Pixels}}
	var names []string
	var wavelengths []float64
	for _, p := range d.Pairs {
		objects.Data, targets.Data = append(objects.Data, p.Object...), append(targets.Data, p.Target...)
		names, wavelengths = append(names, p.Name), append(wavelengths, p.WavelengthMM)
	}
	text, err := json.Marshal(names)
	archive.Texts[caseNames], archive.Arrays[caseWavelengths] = string(text), ndarray.Vector(wavelengths)
	archive.Arrays[caseObjects], archive.Arrays[caseTargets] = objects.Narrowed(), targets.Narrowed()
	return err
}

func (d *Design) restorePairs(archive ndarray.Archive) error {
	if d.Task != TaskMapping {
		return nil
	}
	var names []string
	objects, targets, wavelengths := archive.Arrays[caseObjects].Data, archive.Arrays[caseTargets].Data, archive.Arrays[caseWavelengths].Data
	in, out := d.Input.Pixels*d.Input.Pixels, d.Output.Pixels*d.Output.Pixels
	err := json.Unmarshal([]byte(archive.Texts[caseNames]), &names)
	if n := len(names); err != nil || n == 0 || n > MaxPairs || len(objects) != n*in || len(targets) != n*out || len(wavelengths) != n {
		return errors.New("its cases are missing or do not fit its design; import its layers again with \"thzlab design import\"")
	}
	for i, name := range names {
		p := Pair{name, objects[i*in:][:in], targets[i*out:][:out], wavelengths[i]}
		unusable := func(v float64) bool { return !(math.Abs(v) <= math.MaxFloat32) }
		if slices.ContainsFunc(p.Object, unusable) || slices.ContainsFunc(p.Target, unusable) || floats.Max(p.Target) <= 0 {
			return errors.New("one of its cases is blank or not finite; import its layers again with \"thzlab design import\"")
		}
		d.Pairs = append(d.Pairs, p)
	}
	return nil
}
