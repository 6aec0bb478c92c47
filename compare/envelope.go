package compare

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/parallel"
	"github.com/thzlab/thzlab/internal/safefile"
)

// What a correctly built stack may meet on a bench, besides its assembly errors and the stated model error.
const (
	originWaves = 0.15  // error of the optical axis, in wavelengths
	tiltDeg     = 0.2   // of the beam
	hornWaves   = 667   // least distance of a horn that the bench config does not state: 500 mm at 400 GHz
	indexError  = 0.005 // of the material
)

// Tolerance is the range of assembly errors that counts as correctly built: the model's vaccination, but
// never less than careful hands achieve, so that a model trained without vaccination can pass too.
func Tolerance(d design.Design) design.Vaccination {
	return design.Vaccination{
		LateralMM: max(d.Vaccination.LateralMM, d.WavelengthMM*2/15),
		AxialMM:   max(d.Vaccination.AxialMM, d.WavelengthMM/3),
	}
}

// builder simulates correctly built stacks. It belongs to one goroutine.
type builder struct {
	*optics
	spoilers  []spoiler
	tolerance design.Vaccination
}

func newBuilder(model *design.Model, views []*view, tolerance design.Vaccination) (*builder, error) {
	o, err := newOptics(model, views)
	return &builder{o, newSpoilers(model), tolerance}, err
}

// build returns the measured pixels of each view for one stack. A stack depends on its number alone,
// so scans that were simulated at different times still see the same stacks.
func (b *builder) build(number int, views []*view) ([][]float64, error) {
	d, rng := b.Design(), rand.New(rand.NewPCG(uint64(number), 0x656e76))
	within := func(limit float64) float64 { return limit * (2*rng.Float64() - 1) }
	s := newState(d)
	s.misalignment().Draw(d, b.tolerance, rng)
	s[atIndex], s[atTiltX], s[atTiltY] = max(within(indexError), 1-d.Layers.Index), within(tiltDeg), within(tiltDeg)
	for i := atForwardX; i <= atBackwardY; i++ {
		s[i] = within(originWaves * d.WavelengthMM)
	}
	// The stated model error must lie inside the envelope, not on its edge.
	const margin = 1.2
	curvature, roughness := within(margin/2), margin*roughnessWaves*d.WavelengthMM*rng.Float64()
	for i, layer := range b.spoilers {
		b.SetThickness(i, layer.spoil(within(margin*twistDeg), roughness, rng))
	}
	pixels := make([][]float64, len(views))
	for i, v := range views {
		share := curvature + 0.5
		if v.Illumination.RadiusMM != 0 {
			share = curvature / 4
		}
		s[atCurvature] = share / (hornWaves * d.WavelengthMM)
		readings, err := b.read(s, v)
		if err != nil {
			return nil, err
		}
		pixels[i] = v.measured(v.resample(readings))
	}
	return pixels, nil
}

// envelope returns, for each view, a matrix with the noiseless pixels of one correctly built stack in each row.
func envelope(ctx context.Context, model *design.Model, views []*view, o Options) ([]*mat.Dense, error) {
	b, err := newBuilder(model, views, o.Tolerance)
	if err != nil {
		return nil, err
	}
	first, err := b.build(0, views)
	if err != nil {
		return nil, err
	}
	stacks := make([]*mat.Dense, len(views))
	var missing []*view
	var rows []*mat.Dense
	for i, v := range views {
		if stacks[i] = o.load(first[i]); stacks[i] == nil {
			stacks[i] = mat.NewDense(o.Stacks, len(v.pixels), nil)
			missing, rows = append(missing, v), append(rows, stacks[i])
		}
	}
	if len(missing) == 0 {
		return stacks, nil
	}
	err = parallel.Do(ctx, runtime.GOMAXPROCS(0), o.Stacks, func() (func(int) error, error) {
		b, err := newBuilder(model, views, o.Tolerance)
		return func(number int) error {
			pixels, err := b.build(number, missing)
			for i, row := range pixels {
				rows[i].SetRow(number, row)
			}
			return err
		}, err
	})
	if err != nil {
		return nil, err
	}
	for _, stacks := range rows {
		o.store(stacks)
	}
	return stacks, nil
}

// cachePath names an envelope by its first stack, which changes with all that the envelope depends
// on: model, object, probe, raster, tolerance and this program's optics.
func (o Options) cachePath(first []float64) string {
	hash := sha256.New()
	_ = binary.Write(hash, binary.LittleEndian, first)
	return filepath.Join(o.CacheDir, fmt.Sprintf("%x-%d.npz", hash.Sum(nil)[:16], o.Stacks))
}

// load returns nil for an envelope that is absent or damaged.
func (o Options) load(first []float64) *mat.Dense {
	if o.CacheDir == "" {
		return nil
	}
	data, err := safefile.Read(o.cachePath(first))
	if err != nil {
		return nil
	}
	archive, err := ndarray.DecodeNPZ(data)
	if stacks := archive.Arrays["stacks"]; err == nil && slices.Equal(stacks.Shape, []int{o.Stacks, len(first)}) {
		return mat.NewDense(o.Stacks, len(first), stacks.Data)
	}
	return nil
}

// store keeps an envelope and drops the oldest ones. Failing at that only costs time later.
func (o Options) store(stacks *mat.Dense) {
	if o.CacheDir == "" || o.ReadOnlyCache {
		return
	}
	_ = safefile.Replace(o.cachePath(stacks.RawRowView(0)), ndarray.Archive{Arrays: map[string]ndarray.Array{"stacks": ndarray.Matrix(stacks)}}.Write)
	entries, _ := os.ReadDir(o.CacheDir)
	var files []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(info.Name()) == ".npz" {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return cmp.Compare(b.ModTime().UnixNano(), a.ModTime().UnixNano()) })
	for _, old := range files[min(len(files), MaxScans):] {
		_ = os.Remove(filepath.Join(o.CacheDir, old.Name()))
	}
}
