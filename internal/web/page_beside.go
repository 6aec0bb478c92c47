package web

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/scan"
)

// pageBeside is the scan in another run that shows the same as a given one.
type pageBeside struct {
	Scan string   `json:"scan,omitempty"`
	PCC  *float64 `json:"pcc,omitempty"` // of the two images' power
	Why  string   `json:"why,omitempty"` // there is no scan, or no score
}

// Beside finds a scan's counterpart in another run, and scores the two against each other.
func (p *page) Beside(scanName, run string) (any, error) {
	own := p.runHolding(scanName)
	other, err := p.find(run)
	if err != nil || run == "" {
		return nil, ErrNotFound
	}
	p.mu.Lock()
	view, err := p.scanIn(own, scanName)
	p.mu.Unlock()
	if err != nil {
		return nil, err
	}
	folder, err := scan.Open(view.dir)
	if err != nil {
		return nil, err
	}
	candidates, err := logbook.CurrentScans(other)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(candidates, func(f *scan.Folder) bool { return sameSubject(f.Header, folder.Header) })
	if i < 0 {
		return pageBeside{Why: "That run has no scan of this object, direction, frequency and z."}, nil
	}
	beside := pageBeside{Scan: p.notebook.name(candidates[i].Dir)}
	if pcc, err := likeness(folder, candidates[i]); err != nil {
		beside.Why = fmt.Sprintf("There is no score: %v.", err)
	} else {
		beside.PCC = &pcc
	}
	return beside, nil
}

func sameSubject(a, b scan.Header) bool {
	return filepath.Base(a.Object) == filepath.Base(b.Object) && a.Direction == b.Direction && a.FrequencyGHz == b.FrequencyGHz && a.ZMM == b.ZMM
}

// likeness is the PCC of two scans on one raster, with lag and drift removed.
func likeness(a, b *scan.Folder) (float64, error) {
	var places, powers [2][]float64
	for i, folder := range []*scan.Folder{a, b} {
		m, err := calibrate.Measure(folder, nil)
		if err == nil {
			err = m.RequirePower(folder.Dir)
		}
		if err != nil {
			return 0, err
		}
		for _, patch := range m.Patches {
			places[i], powers[i] = slices.Concat(places[i], patch.XMM, patch.YMM), append(powers[i], metric.Pixels(patch.Power)...)
		}
	}
	if !slices.Equal(places[0], places[1]) || len(powers[0]) != len(powers[1]) {
		return 0, errors.New("the scans have different rasters")
	}
	pcc := metric.PCC(powers[0], powers[1])
	if math.IsNaN(pcc) {
		return 0, errors.New("points are missing")
	}
	return pcc, nil
}
