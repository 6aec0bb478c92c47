package compare

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/safefile"
)

// cachePath names an envelope by its first stack, which changes with all that the envelope depends
// on: model, object, probe, raster, tolerance and this program's optics.
func (o Options) cachePath(first []float64) string {
	hash := sha256.New()
	_ = binary.Write(hash, binary.LittleEndian, first)
	return filepath.Join(o.CacheDir, fmt.Sprintf("%x.npz", hash.Sum(nil)[:16]))
}

// load returns nil for an envelope that is absent, damaged or too small. Of a larger one, it takes the first stacks.
func (o Options) load(first []float64) *mat.Dense {
	if o.CacheDir == "" {
		return nil
	}
	data, err := safefile.Read(o.cachePath(first))
	if err != nil {
		return nil
	}
	archive, err := ndarray.DecodeNPZ(data)
	if stacks := archive.Arrays["stacks"]; err == nil && len(stacks.Shape) == 2 && stacks.Shape[0] >= o.Stacks && stacks.Shape[1] == len(first) {
		return mat.NewDense(o.Stacks, len(first), stacks.Data[:o.Stacks*len(first)])
	}
	return nil
}

// store keeps envelopes and drops the oldest ones. Failing at that only costs time later.
func (o Options) store(envelopes []*mat.Dense) {
	if o.CacheDir == "" || o.ReadOnlyCache {
		return
	}
	for _, stacks := range envelopes {
		archive := ndarray.Archive{Arrays: map[string]ndarray.Array{"stacks": ndarray.Matrix(stacks)}}
		_ = safefile.Replace(o.cachePath(stacks.RawRowView(0)), archive.Write)
	}
	entries, _ := os.ReadDir(o.CacheDir)
	var files []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(info.Name()) == ".npz" {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range files[min(len(files), MaxScans):] {
		_ = os.Remove(filepath.Join(o.CacheDir, old.Name()))
	}
}
