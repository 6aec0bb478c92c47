package matfile

import (
	"bytes"
	"math"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/thzlab/thzlab/internal/ndarray"
)

func TestSciPyReadsIt(t *testing.T) {
	python := os.Getenv("THZLAB_PYTHON")
	if python == "" {
		t.Skip("set THZLAB_PYTHON to a Python with SciPy")
	}
	var file bytes.Buffer
	if err := Write(&file, ndarray.Archive{
		Arrays: map[string]ndarray.Array{
			"m": {Shape: []int{2, 3}, Data: []float64{1, 2, 3, 4, 5, math.NaN()}},
			"v": ndarray.Vector([]float64{7, 8}), "s": ndarray.Scalar(9)},
		Texts: map[string]string{"t": "5 µm", "empty": ""},
	}); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(python, "-c", `import io, sys, scipy.io
f = scipy.io.loadmat(io.BytesIO(sys.stdin.buffer.read()))
print(ascii([f[k].tolist() for k in ("m", "v", "s", "t", "empty")]))`)
	cmd.Stdin = &file
	got, err := cmd.CombinedOutput()
	if want := `[[[1.0, 2.0, 3.0], [4.0, 5.0, nan]], [[7.0, 8.0]], [[9.0]], ['5 \xb5m'], []]`; err != nil || strings.TrimSpace(string(got)) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}
