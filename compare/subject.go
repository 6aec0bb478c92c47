package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
)

// subject is one scan among the images of correctly built stacks.
type subject struct {
	*view
	values    []float64  // its measured pixels
	simulated *mat.Dense // by the aligned design
	stacks    *mat.Dense // as this scan would have measured them, one in each row
	litArea   float64
	power     float64   // the mean of values
	powers    []float64 // the same for each stack, with the errors of calibration and drift
}

func newSubjects(ctx context.Context, model *design.Model, scans []Scan, o Options) ([]*subject, error) {
	views, err := newViews(model.Design, scans)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(views, func(v *view) bool { return !v.AtFloor }) {
		return nil, errors.New("every scan is at the detector's floor, so there is no image to judge; check the source, or scan with less attenuation")
	}
	subjects := make([]*subject, len(views))
	for i, v := range views {
		s := &subject{view: v, values: v.measured(v.image)}
		s.power = stat.Mean(s.values, nil)
		if v.AtFloor {
			s.power = max(s.power, v.FloorPower)
		}
		if !(s.power > 0) {
			return nil, fmt.Errorf("%s holds no power; check the source or, when importing, which column is the value and on what scale", v.Name)
		}
		subjects[i] = s
	}
	aligned, err := newOptics(model, views)
	if err != nil {
		return nil, err
	}
	simulated, err := aligned.images(newState(model.Design), views)
	if err != nil {
		return nil, err
	}
	stacks, err := envelope(ctx, model, views, o)
	if err != nil {
		return nil, err
	}
	for i, s := range subjects {
		s.simulated, s.stacks, s.litArea = simulated[i], stacks[i], litArea(aligned.Simulator, s.Scan)
		s.addMeasurementErrors(uint64(i))
	}
	return subjects, nil
}

// Standard deviations of a scan's power.
const (
	driftError = 0.05 // from one scan to the next
	// ratioError lies between the two directions. An attenuator that is 3% off its markings
	// costs 13% in the ratio, and 1 dB of ripple in the detector's curve 16%.
	ratioError = 0.15
)

func (s *subject) addMeasurementErrors(seed uint64) {
	own, shared := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(0, 2))
	noise, side := s.pixelNoise(), 0.5
	if s.Direction == design.Backward {
		side = -0.5
	}
	for k := range s.stacks.RawMatrix().Rows {
		row := s.stacks.RawRowView(k)
		mean := stat.Mean(row, nil)
		floor, waves := s.FloorPower*mean/s.power, ripple*own.Float64()
		for i, p := range row {
			row[i] += own.NormFloat64() * math.Hypot(noise*(p+floor), waves*p)
		}
		s.powers = append(s.powers, max(mean, math.SmallestNonzeroFloat32)*math.Exp(driftError*own.NormFloat64()+side*ratioError*shared.NormFloat64()))
	}
}

// commonGains gives, for each power scale, the factor that brings its scans' total to the simulation's.
func commonGains(subjects []*subject) map[string]float64 {
	gains, measured := map[string]float64{}, map[string]float64{}
	for _, s := range subjects {
		gains[s.Scale] += s.simulatedPower()
		measured[s.Scale] += s.power
	}
	for scale := range gains {
		gains[scale] /= measured[scale]
	}
	return gains
}

func (s *subject) simulatedPower() float64 { return stat.Mean(s.measured(s.simulated), nil) }

func (s *subject) score(d design.Design, gain float64) Image {
	image := Image{Scan: s.Name, Object: s.ObjectName, Direction: s.Direction, Power: s.power, AtFloor: s.AtFloor, WavelengthMM: s.WavelengthMM,
		ZMM: s.ZMM, CloseUp: s.closeUp, extent: s.extent, Ideal: s.ideal(d), Simulated: s.simulated, Measured: new(mat.Dense)}
	image.Measured.Scale(gain, s.image)
	image.PCCSimulation, image.NMSESimulation, image.SSIMSimulation, image.PSNRSimulation = s.against(s.simulated)
	image.PCCObject, image.NMSEObject, image.SSIMObject, image.PSNRObject = s.against(image.Ideal)

	simulated, scores := s.measured(s.simulated), make([]float64, len(s.powers))
	for k := range scores {
		scores[k] = metric.PCC(simulated, s.stacks.RawRowView(k))
	}
	image.PCCEnvelope = rangeOf(scores)

	const repeats = 64
	rng, noise, again := rand.New(rand.NewPCG(0, 3)), s.pixelNoise(), slices.Clone(s.values)
	for k := range repeats {
		for i, p := range s.values {
			again[i] = p + noise*(p+s.FloorPower)*rng.NormFloat64()
		}
		scores[k] = metric.PCC(simulated, again)
	}
	image.PCCNoise = stat.StdDev(scores[:repeats], nil)
	return image
}

// against scores the scan. For SSIM and PSNR the target's peak is 1, and the scan has its best gain.
func (s *subject) against(targetImage *mat.Dense) (pcc, nmse, ssim, psnr float64) {
	target, values := s.measured(targetImage), slices.Clone(s.values)
	pcc, nmse = metric.PCC(target, values), metric.NMSE(target, values)
	floats.Scale(1/cmp.Or(floats.Max(target), 1), target)
	floats.Scale(metric.Gain(target, values), values)
	rows, columns := s.image.Dims()
	a, b := mat.NewDense(rows, columns, nil), mat.NewDense(rows, columns, nil)
	for k, i := range s.pixels {
		metric.Pixels(a)[i], metric.Pixels(b)[i] = target[k], values[k]
	}
	return pcc, nmse, metric.SSIM(a, b, 1), metric.PSNR(target, values, 1)
}
