// Package opencltest gives tests an OpenCL device.
package opencltest

import (
	"errors"
	"testing"

	"github.com/thzlab/thzlab/internal/opencl"
)

// Device skips the test, saying so, on a computer that has none.
func Device(t testing.TB) *opencl.Device {
	device, err := opencl.Best()
	if errors.Is(err, opencl.ErrNoDevice) {
		t.Skipf("%v; PoCL provides one without a GPU", err)
	} else if err != nil {
		t.Fatal(err)
	}
	return device
}
