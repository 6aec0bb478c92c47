package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/matfile"
	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/safefile"
)

func (l timedLab) write(b *testing.B, name string, content func(io.Writer) error) {
	if err := safefile.Replace(filepath.Join(l.dir, name), content); err != nil {
		b.Fatal(err)
	}
}

func (l timedLab) writeInputs(b *testing.B) {
	const lvm = "LabVIEW Measurement\t\nDecimal_Separator\t.\n***End_of_Header***\nX_Value\tx (mm)\ty (mm)\tpower\n"
	for size, side := range map[string]int{"": 316, "10": 1000} {
		l.writePoints(b, "points"+size+".csv", "x (mm),y (mm),power\n", "%.3[2]f,%.3[3]f,%.6[5]g\n", side, 1)
		l.writePoints(b, "points"+size+".lvm", lvm, "%[1]d\t%.3[2]f\t%.3[3]f\t%.6[5]g\n", side, 1)
	}
	for size, count := range map[string]int{"": 5, "10": 50} {
		l.writePoints(b, "planes"+size+".csv", "x (mm),y (mm),z (mm),power\n", "%.3[2]f,%.3[3]f,%[4]d,%.6[5]g\n", 71, count)
		l.writeLayers(b, "layers"+size, count)
	}
	const fiveLines = "move(41, 57)\nread()\nmove(42, 57)\nwait(0.1)\nnote('%s V' % read().volts)\n"
	for name, lines := range map[string]int{"long.star": 1000, "long10.star": 10_000} {
		l.write(b, name, safefile.Bytes([]byte(strings.Repeat(fiveLines, lines/5))))
	}
	objects := make([]*mat.Dense, 10)
	for i := range objects {
		objects[i] = mat.NewDense(15, 15, nil)
		objects[i].Set(i, 7, 1)
	}
	l.write(b, "objects.npz", ndarray.Archive{Arrays: map[string]ndarray.Array{"object": ndarray.Stack(objects)}}.Write)
}

// writePoints saves square rasters, with a format for each point's number, x, y, plane and power.
// They are streamed, as Linux starts a child's peak memory at its parent's.
func (l timedLab) writePoints(b *testing.B, name, header, format string, side, planes int) {
	l.write(b, name, func(w io.Writer) error {
		_, err := io.WriteString(w, header)
		for i := 0; i < planes*side*side && err == nil; i++ {
			_, err = fmt.Fprintf(w, format, i, float64(i%side)*0.07, float64(i/side%side)*0.07, i/side/side, 1+math.Sin(float64(i)))
		}
		return err
	})
}

// writeLayers saves a design, and its layers as MATLAB would.
func (l timedLab) writeLayers(b *testing.B, stem string, count int) {
	const side = 200
	l.write(b, stem+".toml", safefile.Bytes(fmt.Appendf(nil, `wavelength_mm = 0.75
		sampling_mm = 0.4
		gaps_mm = [%s20]
		layers = {count = %d, features = %d, feature_mm = 0.4, index = 1.6, base_mm = 0.5, relief_mm = 1.25}
		input = {pixels = 10, pixel_mm = 4}
		output = {pixels = 10, pixel_mm = 4}`, strings.Repeat("20, ", count), count, side)))
	relief, layers := ndarray.Array{Shape: []int{side, side}}, map[string]ndarray.Array{}
	for i := range side * side {
		relief.Data = append(relief.Data, math.Abs(math.Sin(float64(i))))
	}
	for i := range count {
		layers[fmt.Sprint("layer", i+1)] = relief
	}
	l.write(b, stem+".mat", func(w io.Writer) error { return matfile.Write(w, ndarray.Archive{Arrays: layers}) })
}

// copyScan makes a lab with many runs. It is not timed.
func (l timedLab) copyScan(b *testing.B, count string) cost {
	copies, _ := strconv.Atoi(count) // from the table
	for i := range copies {
		if err := os.CopyFS(filepath.Join(l.dir, "copies-"+count, strconv.Itoa(i)), os.DirFS(filepath.Join(l.dir, "step"))); err != nil {
			b.Fatal(err)
		}
	}
	return cost{}
}
