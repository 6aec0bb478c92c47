// Package picture reads PNG, JPEG, BMP, GIF and TIFF files as matrices from 0 for black to 1 for white.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"math"

	"github.com/disintegration/imaging"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// MaxSide is the most pixels on a side.
const MaxSide = 8192

const (
	white = math.MaxUint16
	// A pixel whose channels differ by more than colourful is not grey. JPEG's errors stay below it.
	colourful = 0.1
	// A picture that is nowhere brighter than dim holds fewer bits than its format, as one of 0 and 1 does, or a 12-bit camera's.
	dim = 1.0 / 8
)

// A picture is the brightness of each pixel over black, and what else is needed to see it.
type picture struct {
	brightness *mat.Dense
	clearness  []float32 // nil if all is opaque
	coloured   bool
}

func decode(data []byte) (*picture, error) {
	damaged := func(err error) error { return fmt.Errorf("the picture cannot be read (%w); save it again as PNG", err) }
	config, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, damaged(err)
	}
	if max(config.Width, config.Height) > MaxSide {
		return nil, fmt.Errorf("the picture is %d x %d; the limit is %d pixels a side", config.Width, config.Height, MaxSide)
	}
	source, err := imaging.Decode(bytes.NewReader(data), imaging.AutoOrientation(true))
	if err != nil {
		return nil, damaged(err)
	}
	bounds := source.Bounds()
	if bounds.Empty() {
		return nil, damaged(errors.New("it has no pixels"))
	}
	p := &picture{brightness: mat.NewDense(bounds.Dy(), bounds.Dx(), nil)}
	values := p.brightness.RawMatrix().Data
	for i := range values {
		pixel := source.At(bounds.Min.X+i%bounds.Dx(), bounds.Min.Y+i/bounds.Dx())
		values[i] = float64(color.Gray16Model.Convert(pixel).(color.Gray16).Y) / white
		r, g, b, alpha := pixel.RGBA()
		p.coloured = p.coloured || float64(max(r, g, b)-min(r, g, b)) > colourful*white
		if alpha < white {
			if p.clearness == nil {
				p.clearness = make([]float32, len(values))
			}
			p.clearness[i] = 1 - float32(alpha)/white
		}
	}
	return p, nil
}

// AsSeen returns a picture as a person sees it, and upright if a camera noted its turn. A transparent ground is white behind
// a dark figure and black behind a bright one. Colours and very dim greys are stretched to run from black to white.
func AsSeen(data []byte) (*mat.Dense, error) {
	p, err := decode(data)
	if err != nil {
		return nil, err
	}
	values := p.brightness.RawMatrix().Data
	drawn := float64(len(values))
	for _, clearness := range p.clearness {
		drawn -= float64(clearness)
	}
	if floats.Sum(values) < drawn/2 {
		for i, clearness := range p.clearness {
			values[i] = min(1, values[i]+float64(clearness))
		}
	}
	if darkest, brightest := floats.Min(values), floats.Max(values); brightest > darkest && (p.coloured || brightest <= dim) {
		for i, value := range values {
			values[i] = (value - darkest) / (brightest - darkest)
		}
	}
	return p.brightness, nil
}

// Levels returns the grey levels of a picture that stores data, and refuses one whose levels are in doubt.
func Levels(data []byte) (*mat.Dense, error) {
	p, err := decode(data)
	if err != nil {
		return nil, err
	}
	if p.coloured || p.clearness != nil {
		return nil, errors.New("the picture has colour or transparency, as a plot does; save the values themselves, as an array or a grey picture")
	}
	if brightest := mat.Max(p.brightness); brightest > 0 && brightest <= dim {
		return nil, fmt.Errorf("the picture is nowhere brighter than %.2g%% of white, so its levels may have fewer bits than its format; "+
			"scale them to the format's range, or save the values as an array", 100*brightest)
	}
	return p.brightness, nil
}
