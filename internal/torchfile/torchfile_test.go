package torchfile

import (
	"archive/zip"
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func sample(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// The checkpoints also hold a call of os.mkdir("ran").
func TestEveryWayOfSaving(t *testing.T) {
	for file, prefix := range map[string]string{"checkpoint.pt": "model.", "legacy.pt": "model.", "protocol5.pt": "model.", "module.pt": ""} {
		archive, err := Decode(sample(t, file))
		phase := archive.Arrays[prefix+"layers.1.phase"]
		if err != nil || fmt.Sprint(phase.Shape) != "[4 4]" || !Is(sample(t, file)) {
			t.Fatalf("%s: got %v, %v", file, archive, err)
		}
		for i, got := range phase.Data {
			if want := float64((16+i)*7%32) / 32 * 2 * math.Pi; math.Abs(got-want) > 1e-6 {
				t.Errorf("%s: value %d is %v, want %v", file, i, got, want)
			}
		}
	}
	if _, err := os.Stat("ran"); err == nil {
		t.Error("the file's code was run")
	}
}

func TestEveryTypeAndView(t *testing.T) {
	archive, err := Decode(sample(t, "types.pt"))
	if err != nil || len(archive.Arrays) != 15 {
		t.Fatal(archive, err)
	}
	for name, a := range archive.Arrays {
		want := "[2 3] [0 1 2 3 4 5] []"
		if strings.HasPrefix(name, "complex") {
			want = "[2 3] [0 1 2 3 4 5] [0 2 4 6 8 10]"
		}
		if got := fmt.Sprint(a.Shape, a.Data, a.Imag); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

// packed makes a file of a pickle and one storage of four floats.
func packed(pickle string) []byte {
	var file bytes.Buffer
	files := zip.NewWriter(&file)
	for name, content := range map[string]string{"a/data.pkl": pickle, "a/data/0": strings.Repeat("\x00", 16)} {
		w, _ := files.CreateHeader(&zip.FileHeader{Name: name})
		fmt.Fprint(w, content)
	}
	files.Close()
	return file.Bytes()
}

// view pickles a square tensor of that storage.
func view(side, stride uint32) string {
	number := func(n uint32) string { return string([]byte{'J', byte(n), byte(n >> 8), byte(n >> 16), byte(n >> 24)}) }
	return "ctorch._utils\n_rebuild_tensor_v2\n((U\x07storagectorch\nFloatStorage\nU\x010U\x03cpuK\x04tQK\x00" +
		number(side) + number(side) + "\x86" + number(stride) + number(stride) + "\x86tR"
}

func TestRefusals(t *testing.T) {
	for pickle, want := range map[string]string{
		view(3, 1) + ".":                                "damaged",
		view(100_000, 0) + ".":                          "past the limit",
		"(" + strings.Repeat(view(8000, 0), 3) + "l.":   "limit of 1024 MB",
		"\x8d\xff\xff\xff\xff\xff\x00\x00\x00.":         "damaged",
		"]" + strings.Repeat("\x85", 100) + ".":         "nested 64 deep",
		"]" + strings.Repeat("2\x86", 40) + ".":         "1048576 items",
		strings.Repeat("N0", MaxPickleBytes/2+1) + "N.": "limit of 16 MB",
	} {
		if _, err := Decode(packed(pickle)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", pickle, err, want)
		}
	}
	if archive, err := Decode(packed("]q\x00h\x00a" + view(2, 1) + "a.")); err != nil || len(archive.Arrays) != 1 {
		t.Errorf("a list within itself: %v, %v", archive, err)
	}
	legacy := sample(t, "legacy.pt")
	if _, err := Decode(legacy[:len(legacy)-1]); err == nil {
		t.Error("a file that was cut short passed")
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(sample(f, "legacy.pt"))
	f.Add(sample(f, "types.pt"))
	f.Add([]byte("}U\x01a" + view(2, 1) + "s."))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range [][]byte{data, packed(string(data))} { // a zip file's checksum would stop most changes
			archive, _ := Decode(file)
			for name, a := range archive.Arrays {
				count := 1
				for _, n := range a.Shape {
					count *= n
				}
				if count != len(a.Data) {
					t.Fatalf("%s has the shape %v and %d values", name, a.Shape, len(a.Data))
				}
			}
		}
	})
}
