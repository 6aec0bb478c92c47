package picture

import (
	"bytes"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"testing"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
	"gonum.org/v1/gonum/mat"
)

func FuzzAsSeen(f *testing.F) {
	sample := image.NewNRGBA(image.Rect(0, 0, 3, 2))
	for i := range sample.Pix {
		sample.Pix[i] = byte(37 * i)
	}
	for _, encode := range []func(io.Writer, image.Image) error{
		png.Encode, bmp.Encode,
		func(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, nil) },
		func(w io.Writer, m image.Image) error { return gif.Encode(w, m, nil) },
		func(w io.Writer, m image.Image) error { return tiff.Encode(w, m, nil) },
	} {
		var file bytes.Buffer
		if err := encode(&file, sample); err != nil {
			f.Fatal(err)
		}
		f.Add(file.Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if config, _, _ := image.DecodeConfig(bytes.NewReader(data)); config.Width*config.Height > 1<<16 {
			t.Skip("large pictures only slow the search")
		}
		if seen, err := AsSeen(data); err == nil && !(mat.Min(seen) >= 0 && mat.Max(seen) <= 1) {
			t.Fatalf("the brightness runs from %v to %v", mat.Min(seen), mat.Max(seen))
		}
	})
}
