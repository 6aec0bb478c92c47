package design

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/thzlab/thzlab/internal/opencl"
	"github.com/thzlab/thzlab/internal/wave"
)

// A Device is a wish for where light is computed. The empty one is Auto.
type Device string

// The devices.
const (
	// Auto takes a GPU for a long job, if a short trial shows that it is right and faster. Otherwise it takes the CPU.
	Auto Device = "auto"
	CPU  Device = "cpu"
	// OpenCL takes any OpenCL device, a GPU first.
	OpenCL Device = "opencl"
)

type deviceKey struct{}

// A deviceLog notes which devices a job has used.
type deviceLog struct {
	wish Device
	sync.Mutex
	used []string
}

// WithDevice returns a context under which training, surveys and verdicts heed a wish, and a function that names the devices that they used.
func WithDevice(ctx context.Context, wish Device) (_ context.Context, used func() string) {
	log := &deviceLog{wish: wish}
	return context.WithValue(ctx, deviceKey{}, log), func() string {
		log.Lock()
		defer log.Unlock()
		if log.used == nil {
			return Hardware{}.String()
		}
		return strings.Join(log.used, " and ")
	}
}

func logOf(ctx context.Context) *deviceLog {
	if log, ok := ctx.Value(deviceKey{}).(*deviceLog); ok {
		return log
	}
	return new(deviceLog)
}

func (l *deviceLog) note(h Hardware) {
	l.Lock()
	defer l.Unlock()
	if !slices.Contains(l.used, h.String()) {
		l.used = append(l.used, h.String())
	}
}

// Hardware is a device that has been chosen. The zero value is the CPU.
type Hardware struct{ device *opencl.Device }

func (h Hardware) String() string {
	if h.device == nil {
		return "CPU (" + wave.Kernels() + ")"
	}
	return "OpenCL (" + h.device.Name + ")"
}

// A Workload describes a job, for the choice of its hardware.
type Workload struct {
	Model *Model
	Setup Setup // a typical one
	// The job has so many passes in all, and can run so many at once. For full-wave layers each pass is on its own.
	Passes, AtOnce int
	Slopes         Slopes
}

// Choose returns the hardware for a job, by the context's wish.
func Choose(ctx context.Context, w Workload) (h Hardware, err error) {
	log := logOf(ctx)
	switch log.wish {
	case CPU:
	case OpenCL:
		if h.device, err = opencl.Best(); err != nil {
			return h, fmt.Errorf("%w; install the driver of your graphics card, or choose the device %q", err, CPU)
		}
	case Auto, "":
		h = w.fastest(ctx)
	default:
		return h, fmt.Errorf("there is no device %q; use %s, %s or %s", log.wish, Auto, CPU, OpenCL)
	}
	log.note(h)
	return h, nil
}
