package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/picture"
)

// readPNGs reads a folder of PNGs. Folders named train and test make the split; without them a fixed tenth is for testing.
// The folders that directly hold the pictures are their classes, in order of name, with 2 before 10.
func readPNGs(files fs.FS, test bool, size int) (*Set, error) {
	all, err := listPNGs(files)
	if err != nil {
		return nil, err
	}
	// Files come sorted by class, and the splits are slices.
	rand.New(rand.NewPCG(0, 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	names := all[len(all)/10:]
	if slices.ContainsFunc(all, isTest) {
		names = slices.DeleteFunc(slices.Clone(all), func(name string) bool { return isTest(name) != test })
	} else if test {
		names = all[:len(all)/10]
	}
	if len(names) > MaxBytes/(size*size) {
		return nil, fmt.Errorf("it has %d pictures; the limit at this size is %d", len(names), MaxBytes/(size*size))
	}
	set, classes := &Set{Rows: size, Columns: size}, classesOf(all)
	for _, name := range names {
		picture, err := readPNG(files, name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for _, v := range (design.Input{Grid: design.Grid{Pixels: size}}).Prepare(picture).RawMatrix().Data {
			set.Pixels = append(set.Pixels, byte(math.Round(255*v)))
		}
		if classes != nil {
			set.Labels = append(set.Labels, byte(slices.Index(classes, classOf(name))))
		}
	}
	return set, nil
}

func readPNG(files fs.FS, name string) (*mat.Dense, error) {
	info, err := fs.Stat(files, name)
	if err != nil {
		return nil, err
	}
	if info.Size() > MaxBytes {
		return nil, fmt.Errorf("the limit for a file is %d MB", MaxBytes>>20)
	}
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, err
	}
	return picture.AsSeen(data)
}

func listPNGs(files fs.FS) (names []string, err error) {
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := name != "." && strings.HasPrefix(path.Base(name), "."); {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && strings.EqualFold(path.Ext(name), ".png"):
			names = append(names, name)
		}
		return nil
	})
	if err == nil && len(names) == 0 {
		err = errors.New("it holds neither IDX files, such as train-images-idx3-ubyte.gz, nor PNGs")
	}
	return names, err
}

func isTest(name string) bool {
	top, _, nested := strings.Cut(strings.ToLower(name), "/")
	return nested && (top == "test" || top == "testing")
}

func classOf(name string) string { return path.Base(path.Dir(name)) }

// classesOf is nil unless every picture is in a class folder.
func classesOf(names []string) (classes []string) {
	for _, name := range names {
		class := classOf(name)
		if slices.Contains([]string{".", "train", "training", "test", "testing"}, strings.ToLower(class)) || len(classes) > math.MaxUint8 {
			return nil
		}
		if !slices.Contains(classes, class) {
			classes = append(classes, class)
		}
	}
	padded := func(class string) string {
		if strings.Trim(class, "0123456789") == "" {
			return fmt.Sprintf("%020s", class)
		}
		return class
	}
	slices.SortFunc(classes, func(a, b string) int { return cmp.Compare(padded(a), padded(b)) })
	return classes
}
