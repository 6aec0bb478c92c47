package main

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// npyHeader is the start of an .npy file, which claims a shape whether or not the values follow.
func npyHeader(descr, shape string) string {
	const size = 118
	return fmt.Sprintf("\x93NUMPY\x01\x00%c\x00%-*s\n", size, size-1, fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, shape))
}

// writeZerosArchive saves arrays of 64 million one-byte zeros as s.npz, which has under 1 MB.
func writeZerosArchive(t *testing.T, dir string, arrays int) {
	var file bytes.Buffer
	files, megabyte := zip.NewWriter(&file), make([]byte, 1<<20)
	for i := range arrays {
		w, _ := files.Create(fmt.Sprint(i, ".npy"))
		fmt.Fprint(w, npyHeader("|u1", "8192, 8192"))
		for range 64 {
			_, _ = w.Write(megabyte)
		}
	}
	if err := cmp.Or(files.Close(), os.WriteFile(filepath.Join(dir, "s.npz"), file.Bytes(), 0o666)); err != nil {
		t.Fatal(err)
	}
}

func TestValidationLimits(t *testing.T) {
	small := map[string]string{"s.csv": strings.Repeat(strings.Repeat("5,1,4,", 12)+"1\n", 37)}
	const importSmall = "import s.csv --out r --object digit:1 --direction forward --model imager-bench-reference"
	var lines strings.Builder
	for i := range 1 << 17 {
		fmt.Fprintf(&lines, "%d,%d,1\n", 2*i, 3*i)
	}
	requireRefusals(t, []limitCase{
		{name: "file", zeros: map[string]int64{"s.csv": 1<<30 + 1}, command: "import s.csv --out r", want: "limit is 1024 MB"},
		{name: "line", files: map[string]string{"s.csv": strings.Repeat("1,", 1<<20)}, command: "import s.csv --out r",
			want: "line 1 is longer than the limit of 1 MB"},
		{name: "table", files: map[string]string{"s.csv": strings.Repeat("1,2,", 1<<12) + "3\n" + strings.Repeat("a\n", 1<<13)},
			command: "import s.csv --out r", want: "limit is 67108864 values"},
		{name: "scattered points", files: map[string]string{"s.csv": lines.String()}, command: "import s.csv --out r", want: "do not lie on a raster"},
		{name: "array", files: map[string]string{"s.npy": npyHeader("<f8", "100000, 100000")}, command: "import s.npy --out r", want: "limit of 67108864 values"},
		{name: "array cut short", files: map[string]string{"s.npy": npyHeader("<f8", "8192, 8192")}, command: "import s.npy --out r", want: "cut short"},
		{name: "archive", prepare: func(t *testing.T, dir string) { writeZerosArchive(t, dir, 3) }, command: "import s.npz --out r", want: "limit of 1024 MB"},
		{name: "matrix", files: map[string]string{"s.npy": npyHeader("|u1", "4097, 4097") + strings.Repeat("\x01", 4097*4097)},
			command: "import s.npy --out r --step-mm 1", want: "limit is 16777216"},
		{name: "step", files: small, command: "import s.csv --out r --step-mm NaN", want: "within 1e\\+06 mm"},
		{name: "step of the rows", files: small, command: "import s.csv --out r --step-mm 1 --step-y-mm Inf", want: "within 1e\\+06 mm"},
		{name: "planes", files: map[string]string{"s.npy": npyHeader("|u1", "5000, 2, 2") + strings.Repeat("\x01", 20000)},
			command: "import s.npy --out r --step-mm 1", want: "limit.* (256|4096)"},
		{name: "frequency", files: small, command: "import s.csv --out r --frequency-ghz Inf", want: "from 0 to 1e6"},
		{name: "tolerance", files: small, before: []string{importSmall}, command: "compare r --lateral-mm NaN", want: "at most 12 mm sideways"},
		{name: "probe", files: small, before: []string{importSmall + " --probe mode --probe-mm 90"}, command: "compare r", want: "36 mm field of view"},
		{name: "wavelength", files: small, before: []string{importSmall + " --frequency-ghz 0.4"}, command: "diagnose r", want: "wavelength"},
		{name: "step heights", command: "design stl imager-bench --out p --step-mm NaN", want: "from 1e-6 to 10 mm"},
		{name: "objects", command: "design stl imager-bench --out p" + strings.Repeat(" --object digit:1", 257), want: "at most 256"},
	})
}
