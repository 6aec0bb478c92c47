package dataset

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func idx(shape []uint32, values ...byte) []byte {
	header, _ := binary.Append(nil, binary.BigEndian, append([]uint32{0x800 + uint32(len(shape))}, shape...))
	return append(header, values...)
}

func gzipped(data []byte) []byte {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	_, _ = w.Write(data)
	_ = w.Close()
	return file.Bytes()
}

func folderOf(t *testing.T, files map[string][]byte) string {
	dir := t.TempDir()
	for name, data := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, data, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

var images, labels = idx([]uint32{1, 2, 3}, 1, 2, 3, 4, 5, 6), idx([]uint32{1}, 7)

func TestIDXAsPeopleKeepIt(t *testing.T) {
	for name, files := range map[string]map[string][]byte{
		"gzipped":      {"t10k-images-idx3-ubyte.gz": gzipped(images), "t10k-labels-idx1-ubyte.gz": gzipped(labels)},
		"dots":         {"T10K-images.idx3-ubyte": images, "T10K-labels.idx1-ubyte": labels},
		"by a browser": {"t10k-images-idx3-ubyte.gz": images, "t10k-labels-idx1-ubyte.gz": labels},
		"torchvision":  {"MNIST/raw/t10k-images-idx3-ubyte.gz": gzipped(images), "MNIST/raw/t10k-images-idx3-ubyte": images, "MNIST/raw/t10k-labels-idx1-ubyte": labels},
		"emnist":       {"emnist-letters-test-images-idx3-ubyte": idx([]uint32{1, 3, 2}, 1, 4, 2, 5, 3, 6), "emnist-letters-test-labels-idx1-ubyte": idx([]uint32{1}, 8)},
	} {
		set, err := Load(folderOf(t, files), Test, 0)
		if err != nil || set.Rows != 2 || !slices.Equal(set.Pixels, []byte{1, 2, 3, 4, 5, 6}) || !slices.Equal(set.Labels, []byte{7}) {
			t.Errorf("%s: got %+v, %v", name, set, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	const name = "t10k-images-idx3-ubyte"
	for want, files := range map[string]map[string][]byte{
		"cut short":      {name: gzipped(images)[:25]},
		"past the limit": {name: idx([]uint32{1 << 30, 28, 28})},
		"several sets":   {name: images, "emnist-digits-test-images-idx3-ubyte": images},
		"named like":     {"train-images-idx3-ubyte": images},
		"2 labels for 1": {name: images, "t10k-labels-idx1-ubyte": idx([]uint32{2}, 1, 2)},
		"neither IDX":    {"notes.txt": nil},
	} {
		if _, err := Load(folderOf(t, files), Test, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzIDX(f *testing.F) {
	f.Add(images)
	f.Fuzz(func(t *testing.T, data []byte) {
		if shape, values, err := decodeIDX(bytes.NewReader(data), 3); err == nil && len(values) != shape[0]*shape[1]*shape[2] {
			t.Errorf("shape %v with %d values", shape, len(values))
		}
	})
}

func TestPNGSplitsShareNoPictureAndKeepTheirClasses(t *testing.T) {
	files := map[string][]byte{}
	for grey := range 60 {
		picture := image.NewGray(image.Rect(0, 0, 4, 4))
		copy(picture.Pix, bytes.Repeat([]byte{byte(grey)}, 16))
		var file bytes.Buffer
		_ = png.Encode(&file, picture)
		files[fmt.Sprintf("%d/%d.PNG", grey%12, grey)] = file.Bytes()
	}
	dir, seen := folderOf(t, files), map[byte]bool{}
	for _, split := range []Split{Train, Validation, Test} {
		set, err := Load(dir, split, 2)
		if err != nil {
			t.Fatal(err)
		}
		for i := range set.Len() {
			grey := set.Picture(i)[3]
			if seen[grey] || set.Labels[i] != grey%12 {
				t.Errorf("%s: picture %d has label %d; seen before: %v", split, grey, set.Labels[i], seen[grey])
			}
			seen[grey] = true
		}
	}
	if len(seen) != 60 {
		t.Errorf("%d of 60 pictures", len(seen))
	}
}

func TestFetch(t *testing.T) {
	public, spoiled, requests := Public{Name: "test"}, true, 0
	for i, name := range publicFiles {
		public.SHA256[i] = checksum([]byte(name))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/")
		if requests++; spoiled && name == publicFiles[2] {
			name = "something else"
		}
		_, _ = w.Write(gzipped([]byte(name)))
	}))
	defer server.Close()
	public.URL = server.URL
	dir := t.TempDir()
	err := public.Fetch(t.Context(), dir)
	if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), "wrong checksum") || len(left) != 2 {
		t.Fatalf("%v, leaving %v", err, left)
	}
	spoiled = false
	if err := public.Fetch(t.Context(), dir); err != nil || requests != 5 {
		t.Errorf("%v after %d requests", err, requests)
	}
}

func TestFetchAcceptsTheRealMNIST(t *testing.T) {
	const original = "../../../shared/data/mnist"
	if _, err := os.Stat(original); err != nil {
		t.Skip("MNIST is not beside the repository")
	}
	server := httptest.NewServer(http.FileServer(http.Dir(original)))
	defer server.Close()
	public, dir := MNIST, t.TempDir()
	public.URL = server.URL
	if err := public.Fetch(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	whole, err := Load(dir, Test, 0)
	sample, _ := Load(Sample, Test, 0)
	if err != nil || whole.Len() != 10000 || whole.First(500).Checksum() != sample.Checksum() {
		t.Errorf("the sample is not the start of MNIST: %v", err)
	}
}
