package bench

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/thzlab/thzlab/instruments"
)

// StageDriver makes stages available under a name, for a config's stages.driver. Only Open is required.
type StageDriver struct {
	// Open connects to one axis, and is called again after each fault. Nothing may move.
	Open func(ctx context.Context, links *Links, config Stages, axis AxisIndex) (instruments.Axis, error)
	// Check refuses a config that such stages cannot follow, before anything is opened.
	Check func(config Stages) error
	// Baud is the speed of their serial port, unless the config gives one.
	Baud int
	// Sweeps says that a move follows its trapezoid and that Start returns at once, which fly scans need.
	Sweeps bool
	// Forgetful says that a stage may not be homed although its status says so. The bench then keeps track, by the positions reported.
	Forgetful bool
	// Gantry says that the axes move in turn, and home together.
	Gantry bool
}

// LockInDriver makes a lock-in or another detector available under a name, for a config's lockin.driver. Only Open is required.
type LockInDriver struct {
	// Open connects, and is called again after each fault.
	Open func(ctx context.Context, links *Links, config LockIn) (instruments.LockIn, error)
	// Choose refuses a link or settings that the instrument does not have, and returns the settings as it will apply them.
	Choose func(config LockIn) (instruments.LockInSettings, error)
	// LeastMonitorV is the lowest reading of the source's monitor that is of any use.
	LeastMonitorV float64
}

// RegisterStages adds a driver to the table. It panics if the name is taken or Open is missing.
func RegisterStages(name string, driver StageDriver) {
	stageDrivers.add(name, driver, driver.Open != nil)
}

// RegisterLockIn adds a driver to the table. It panics if the name is taken or Open is missing.
func RegisterLockIn(name string, driver LockInDriver) {
	lockInDrivers.add(name, driver, driver.Open != nil)
}

var (
	stageDrivers  = table[StageDriver]{key: "stages.driver", drivers: map[string]StageDriver{}}
	lockInDrivers = table[LockInDriver]{key: "lockin.driver", drivers: map[string]LockInDriver{}}
)

// table is the drivers that a key of the config can name.
type table[Driver any] struct {
	key     string
	mu      sync.Mutex
	drivers map[string]Driver
}

func (t *table[Driver]) add(name string, driver Driver, canOpen bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, taken := t.drivers[name]; taken || !canOpen {
		panic(fmt.Sprintf("bench: %s %q is registered twice, or has no Open", t.key, name))
	}
	t.drivers[name] = driver
}

func (t *table[Driver]) find(name string) (Driver, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	driver, found := t.drivers[name]
	if !found {
		return driver, fmt.Errorf("%s is %.40q; use %s", t.key, name, strings.Join(slices.Sorted(maps.Keys(t.drivers)), " or "))
	}
	return driver, nil
}
