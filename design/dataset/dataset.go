// Package dataset reads the pictures that designs are trained and tested on: IDX files, as MNIST, Fashion-MNIST
// and EMNIST come, and folders of PNGs.
package dataset

import (
	"embed"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
)

// MaxBytes limits the pixels of one set.
const MaxBytes = 1 << 30

// Sample names the small part of MNIST that is built in.
const Sample = "mnist-sample"

//go:embed sample
var sampleFiles embed.FS

// A Split is the part of a data set that serves one purpose.
type Split string

// Validation is the last twelfth of the training images, which training leaves out: 5,000 of MNIST's 60,000.
const (
	Train      Split = "train"
	Validation Split = "validation"
	Test       Split = "test"
)

// A Set is a list of grey pictures of one size.
type Set struct {
	Name          string
	Rows, Columns int
	Pixels        []byte
	Labels        []byte // nil if the pictures have none
}

// Cases stands for the name of the data where a design has cases of its own, and takes no set.
const Cases = "cases"

// NameOf is a set's name, or Cases for nil.
func NameOf(s *Set) string {
	if s == nil {
		return Cases
	}
	return s.Name
}

// Len is the number of pictures.
func (s *Set) Len() int { return len(s.Pixels) / (s.Rows * s.Columns) }

// Picture returns one picture's pixels, row by row.
func (s *Set) Picture(i int) []byte { return s.Pixels[i*s.Rows*s.Columns : (i+1)*s.Rows*s.Columns] }

// First returns up to count pictures from the start.
func (s *Set) First(count int) *Set { return s.slice(0, min(count, s.Len())) }

func (s *Set) slice(first, end int) *Set {
	part := *s
	part.Pixels = s.Pixels[first*s.Rows*s.Columns : end*s.Rows*s.Columns]
	if s.Labels != nil {
		part.Labels = s.Labels[first:end]
	}
	return &part
}

// Checksum tells one set from another.
func (s *Set) Checksum() uint32 {
	return crc32.Update(crc32.ChecksumIEEE(s.Pixels), crc32.IEEETable, s.Labels)
}

// Load reads one split from a folder, from a set that Fetch has downloaded, or from Sample.
// No source at all means MNIST if it has been fetched, and otherwise Sample. PNGs are resized to pngSize.
func Load(source string, split Split, pngSize int) (*Set, error) {
	if !slices.Contains([]Split{Train, Validation, Test}, split) {
		return nil, fmt.Errorf("unknown split %q; use test, validation or train", split)
	}
	files, name, err := open(source)
	if err != nil {
		return nil, err
	}
	set, err := readIDX(files, split == Test)
	if set == nil && err == nil {
		set, err = readPNGs(files, split == Test, pngSize)
	}
	if err != nil {
		return nil, fmt.Errorf("data %s: %w", source, err)
	}
	switch held := set.Len() - set.Len()/12; split {
	case Train:
		set = set.slice(0, held)
	case Validation:
		set = set.slice(held, set.Len())
	}
	if set.Len() == 0 {
		return nil, fmt.Errorf("data %s has too few images for a %s split; add more", source, split)
	}
	set.Name = name
	return set, nil
}

func open(source string) (files fs.FS, name string, err error) {
	if source == "" {
		if source = Sample; fetched(MNIST) {
			source = MNIST.Name
		}
	}
	if source == Sample {
		files, err = fs.Sub(sampleFiles, "sample")
		return files, Sample, err
	}
	if info, err := os.Stat(source); err == nil && info.IsDir() {
		path, err := filepath.Abs(source)
		return os.DirFS(source), filepath.Base(path), err
	}
	if public, err := Named(source); err == nil && fetched(public) {
		return os.DirFS(public.Folder()), source, nil
	} else if err == nil {
		return nil, "", fmt.Errorf("%s has not been downloaded; run \"thzlab data fetch %[1]s\"", source)
	}
	return nil, "", fmt.Errorf("data %s is not a folder; give a folder of IDX files or of PNGs", source)
}

// A Loader makes a design's objects from a set's pictures. It belongs to one goroutine.
type Loader struct {
	set             *Set
	input           design.Input
	resizer         *design.Resizer
	picture, object *mat.Dense
}

// Loader returns a loader for a design's input.
func (s *Set) Loader(input design.Input) *Loader {
	return &Loader{
		set: s, input: input, resizer: design.NewResizer(s.Rows, s.Columns, input.Pixels),
		picture: mat.NewDense(s.Rows, s.Columns, nil), object: mat.NewDense(input.Pixels, input.Pixels, nil),
	}
}

// Object returns one picture as an object, or several on top of one another. It lasts until the next call.
func (l *Loader) Object(pictures ...int) *mat.Dense {
	sum := l.picture.RawMatrix().Data
	clear(sum)
	for _, picture := range pictures {
		for i, grey := range l.set.Picture(picture) {
			sum[i] += float64(grey) * (1.0 / 255)
		}
	}
	l.resizer.Resize(l.object, l.picture)
	l.input.Binarize(l.object)
	return l.object
}
