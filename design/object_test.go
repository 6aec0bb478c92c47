package design

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/ndarray"
)

// drawing is 120 pixels a side, so that each of imager-bench's pixels takes 8.
func drawing(ink, ground color.Color, stroke image.Rectangle) image.Image {
	picture := image.NewNRGBA64(image.Rect(0, 0, 120, 120))
	draw.Draw(picture, picture.Rect, image.NewUniform(ground), image.Point{}, draw.Src)
	draw.Draw(picture, stroke, image.NewUniform(ink), image.Point{}, draw.Src)
	return picture
}

func encodeJPEG(w io.Writer, picture image.Image) error { return jpeg.Encode(w, picture, nil) }

// encodeTurned notes, as a camera does, that the picture is to be shown a quarter turn clockwise.
func encodeTurned(w io.Writer, picture image.Image) error {
	const exif = "\xff\xe1\x00\x22Exif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	var plain bytes.Buffer
	if err := encodeJPEG(&plain, picture); err != nil {
		return err
	}
	_, err := w.Write(slices.Insert(plain.Bytes(), 2, []byte(exif)...))
	return err
}

func TestPicturesReadAsAPersonSeesThem(t *testing.T) {
	bar, red := image.Rect(16, 8, 32, 80), color.RGBA{255, 0, 0, 255}
	plain := drawing(color.White, color.Black, bar)
	for name, c := range map[string]struct {
		file    string
		darkBar bool
	}{
		"white on clear":   {pictureFile(t, png.Encode, drawing(color.White, color.Transparent, bar)), false},
		"black on clear":   {pictureFile(t, png.Encode, drawing(color.Black, color.Transparent, bar)), true},
		"red on black":     {pictureFile(t, png.Encode, drawing(red, color.Black, bar)), false},
		"yellow on white":  {pictureFile(t, png.Encode, drawing(color.RGBA{255, 255, 0, 255}, color.White, bar)), true},
		"0 and 1":          {pictureFile(t, png.Encode, drawing(color.Gray{1}, color.Black, bar)), false},
		"12 bits in 16":    {pictureFile(t, png.Encode, drawing(color.Gray16{4095}, color.Black, bar)), false},
		"JPEG":             {pictureFile(t, encodeJPEG, plain), false},
		"JPEG on its side": {pictureFile(t, encodeTurned, drawing(color.White, color.Black, image.Rect(8, 88, 80, 104))), false},
		"BMP":              {pictureFile(t, bmp.Encode, plain), false},
		"GIF":              {pictureFile(t, func(w io.Writer, m image.Image) error { return gif.Encode(w, m, nil) }, plain), false},
		"TIFF":             {pictureFile(t, func(w io.Writer, m image.Image) error { return tiff.Encode(w, m, nil) }, plain), false},
	} {
		want := mat.NewDense(15, 15, nil)
		want.Apply(func(y, x int, _ float64) float64 {
			if image.Pt(8*x, 8*y).In(bar) != c.darkBar {
				return 1
			}
			return 0
		}, want)
		if got, err := LoadObject(c.file, must(Load("imager-bench"))); err != nil || !mat.Equal(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestBlankObjectsAreRefused(t *testing.T) {
	hair := image.Rect(16, 8, 17, 80)
	zeros := archiveFile(t, map[string]ndarray.Array{"a": ndarray.Matrix(mat.NewDense(15, 15, nil))})[0]
	for name, file := range map[string]string{
		"thin and white": pictureFile(t, png.Encode, drawing(color.White, color.Black, hair)),
		"thin and black": pictureFile(t, png.Encode, drawing(color.Black, color.White, hair)),
		"dark grey":      pictureFile(t, png.Encode, drawing(color.Gray{70}, color.Black, image.Rect(16, 8, 32, 80))),
		"black":          pictureFile(t, png.Encode, drawing(color.Black, color.Black, hair)),
		"zeros":          zeros,
	} {
		if _, err := LoadObject(file, must(Load("imager-bench"))); !strings.Contains(fmt.Sprint(err), "blank") {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := LoadObject(zeros, must(Load("overlap-d1"))); err != nil {
		t.Errorf("a flat phase object passes light: %v", err)
	}
}

func TestAwkwardObjects(t *testing.T) {
	t.Chdir(awkwardFolder(t, "objects"))
	d := must(Load("imager-bench"))
	for _, file := range []string{"black_on_clear.png", "g01.png", "g12in16.png", "red.png"} {
		if object, err := LoadObject(file, d); err != nil || mat.Min(object) != 0 || mat.Max(object) != 1 {
			t.Errorf("%s: got %v, %v", file, object, err)
		}
	}
	for file, want := range map[string]string{"thin.png": "blank", "j.jpg": "JPEG"} { // that file is damaged
		if _, err := LoadObject(file, d); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", file, err)
		}
	}
}
