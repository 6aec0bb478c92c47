package experiment

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare/focus"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/internal/figure"
	"github.com/thzlab/thzlab/scan"
)

type focusArgs struct {
	Name  string   `json:"name"`
	Scans scanRefs `json:"scans,omitzero"`
}

type focusValue struct {
	*focus.Beam
	Simulation *focus.Beam `json:"simulation"` // nil for the open beam
}

// plane is one scan of a series through a focus.
type plane struct {
	folder *scan.Folder
	calibrate.Raster
}

// focus finds the waist of scans at several distances, and of their simulation, and draws the y-z sections.
func (d *desk) focus(ctx context.Context, a focusArgs) (v focusValue, err error) {
	stem, err := d.claimFigure(a.Name)
	if err != nil {
		return v, err
	}
	planes, err := d.planes(a.Scans)
	if err != nil {
		return v, err
	}
	parts, err := runs.LoadParts(planes[0].folder, nil)
	if err != nil {
		return v, err
	}
	stack := focus.Stack{XMM: planes[0].XMM, YMM: planes[0].YMM, Probe: parts.Probe}
	for _, p := range planes {
		stack.ZMM, stack.Planes = append(stack.ZMM, p.folder.Header.ZMM), append(stack.Planes, p.Power)
	}
	if v.Beam, err = focus.Find(stack); err == nil && parts.Object != nil {
		v.Simulation, err = simulatedBeam(ctx, parts, stack)
	}
	if err != nil {
		return v, err
	}
	return v, d.saveSections(stem, stack.YMM, v)
}

// planes reads scans that differ only in z, in its order.
func (d *desk) planes(refs scanRefs) (planes []plane, err error) {
	numbers, err := d.chosenScans(refs)
	if err != nil {
		return nil, err
	}
	points := 0
	for _, number := range numbers {
		folder, p, err := d.measured(scanRef(number))
		if err != nil {
			return nil, err
		}
		if planes = append(planes, plane{folder, p.Raster}); !sameButForZ(planes[0].folder.Header, folder.Header) {
			return nil, fmt.Errorf("scans %d and %d differ in their object, model, direction, frequency or raster; give scans that differ only in z",
				numbers[0], number)
		}
		if points += folder.Header.Plan.Points(); points > scan.MaxPoints {
			return nil, fmt.Errorf("the scans hold more than %d points, which is the limit; give fewer", scan.MaxPoints)
		}
	}
	slices.SortStableFunc(planes, func(a, b plane) int { return cmp.Compare(a.folder.Header.ZMM, b.folder.Header.ZMM) })
	return planes, nil
}

// sameButForZ goes by the names of files without their folders, which depend on where the script was resumed from.
func sameButForZ(a, b scan.Header) bool {
	return filepath.Base(a.Object) == filepath.Base(b.Object) && filepath.Base(a.Model) == filepath.Base(b.Model) &&
		a.Direction == b.Direction && a.FrequencyGHz == b.FrequencyGHz && a.Plan.Patches[0] == b.Plan.Patches[0]
}

func simulatedBeam(ctx context.Context, parts runs.Parts, stack focus.Stack) (*focus.Beam, error) {
	stack.Planes = nil
	for _, parts.ZMM = range stack.ZMM {
		r, err := simulated(ctx, parts, calibrate.Raster{XMM: stack.XMM, YMM: stack.YMM})
		if err != nil {
			return nil, err
		}
		stack.Planes = append(stack.Planes, r.Power)
	}
	return focus.Find(stack)
}

// saveSections gives each section a colour scale of its own, as a detector without a calibration has another unit than the simulation.
func (d *desk) saveSections(stem string, yMM []float64, v focusValue) error {
	var sections figure.Column
	columns := []column{{name: "z_mm"}, {name: "y_mm"}}
	for _, y := range yMM {
		columns[0].values, columns[1].values = append(columns[0].values, v.ZMM...), append(columns[1].values, slices.Repeat([]float64{y}, len(v.ZMM))...)
	}
	add := func(title, name string, beam *focus.Beam) {
		sections = append(sections, figure.Heatmap{Title: title, XLabel: "z (mm)", YLabel: "y (mm)", X: beam.ZMM, Y: yMM, Values: beam.Section,
			Scale: figure.Scale{Label: "Power"}})
		columns = append(columns, column{name, metric.Pixels(beam.Section)})
	}
	add(d.title(fmt.Sprintf("Measured at x = %.4g mm", v.SectionXMM)), "power", v.Beam)
	if v.Simulation != nil {
		add(fmt.Sprintf("A flawless stack, simulated at x = %.4g mm", v.Simulation.SectionXMM), "simulation", v.Simulation)
	}
	return d.saveFigure(stem, sections, columns)
}
