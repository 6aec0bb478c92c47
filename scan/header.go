package scan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/thzlab/thzlab/instruments"
)

// Header is what is known about a scan before it starts. It never changes.
type Header struct {
	Format  int       `json:"format"`  // set by Create
	ID      string    `json:"id"`      // set by Create; unique
	Created time.Time `json:"created"` // set by Create
	// Run and Number name the run and the scan within it, whatever becomes of the folder. Create fills them in for a scan by itself.
	Run       string `json:"run"`
	Number    int    `json:"number"`
	Program   string `json:"program"`
	Simulated bool   `json:"simulated"`

	Object       string  `json:"object,omitempty"`
	Direction    string  `json:"direction,omitempty"`
	Model        string  `json:"model,omitempty"`
	FrequencyGHz float64 `json:"frequency_ghz,omitempty"`
	// ZMM is the probe's distance from the design's output plane. The last gap that the light crosses is longer by this much.
	ZMM float64 `json:"z_mm,omitempty"`

	Import *Import `json:"import,omitempty"` // set for a scan made elsewhere, which has none of the fields below

	Bench         string                     `json:"bench,omitempty"`
	Lab           string                     `json:"lab,omitempty"` // the lab folder, for resuming from elsewhere
	BenchStart    time.Time                  `json:"bench_start,omitzero"`
	Instruments   instruments.Identity       `json:"instruments,omitzero"`
	LockIn        instruments.LockInSettings `json:"lockin,omitzero"`
	Response      instruments.ResponseKind   `json:"response,omitempty"`
	AttenuationDB float64                    `json:"attenuation_db,omitempty"`
	SourceDBm     *float64                   `json:"source_dbm,omitempty"` // with a controllable source
	OpenBeam      bool                       `json:"open_beam,omitempty"`  // open-beam readings set the power scale
	Frame         instruments.Frame          `json:"frame,omitzero"`
	FrameSource   string                     `json:"frame_source,omitempty"` // the config, or an alignment with its uncertainty
	Plan          Plan                       `json:"plan,omitzero"`
	Fly           FlySettings                `json:"fly,omitzero"`
	EstimateS     float64                    `json:"estimate_s,omitempty"` // of Status.BenchSeconds
}

// FlySettings is how the rows of a fly scan are swept.
type FlySettings struct {
	instruments.Profile
	BlurMM         float64 `json:"blur_mm"`
	RateHz         float64 `json:"rate_hz"`
	TimeConstantMS float64 `json:"time_constant_ms"`
	Triggered      bool    `json:"triggered"`
	Rowmark        bool    `json:"rowmark,omitempty"` // the first row serves as the landmark
}

func (h Header) validate() error {
	if err := instruments.CheckZ(h.ZMM); err != nil {
		return err
	}
	switch {
	case !slices.Contains([]string{"", instruments.Forward, instruments.Backward}, h.Direction):
		return fmt.Errorf("no direction %.20q", h.Direction)
	case h.Import != nil:
		return nil
	case !h.LockIn.HasFilter():
		return errors.New("no lock-in filter")
	case h.Plan.Mode == Fly && min(h.Fly.SpeedMMS, h.Fly.AccelerationMMS2, h.Fly.BlurMM, h.Fly.RateHz, h.Fly.TimeConstantMS) <= 0:
		return errors.New("no fly settings")
	}
	return h.Plan.Validate()
}
