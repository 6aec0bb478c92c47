package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/apt"
	"github.com/thzlab/thzlab/instruments/bridge"
	"github.com/thzlab/thzlab/instruments/grbl"
	"github.com/thzlab/thzlab/instruments/scpi"
	"github.com/thzlab/thzlab/instruments/sr830"
	"github.com/thzlab/thzlab/instruments/sr860"
	"github.com/thzlab/thzlab/instruments/transport"
)

// The names of the drivers that come with thzlab. This is the only file that imports them.
const (
	APT    = "apt"
	SR830  = "sr830"
	Bridge = "bridge"
	GRBL   = "grbl"
	SR860  = "sr860"
)

// leastAuxV is 60 steps of the converter of a lock-in's auxiliary input.
const leastAuxV = 0.02

func init() {
	RegisterStages(APT, StageDriver{Open: openAPT, Check: checkAPT, Baud: apt.Baud, Sweeps: true})
	RegisterLockIn(SR830, LockInDriver{Open: openSR830, Choose: chooseSR830, LeastMonitorV: leastAuxV})
	RegisterStages(GRBL, StageDriver{Open: openGRBL, Check: checkGRBL, Baud: grbl.Baud, Forgetful: true, Gantry: true})
	RegisterLockIn(SR860, LockInDriver{Open: openSR860, Choose: chooseSR860, LeastMonitorV: leastAuxV})
	RegisterStages(Bridge, StageDriver{Open: openBridgeAxis, Check: checkBridgeStages, Forgetful: true})
	RegisterLockIn(Bridge, LockInDriver{Open: openBridgeDetector, Choose: chooseBridgeDetector})
}

func portRequired(key string, link Link) error {
	if link.Name() == "" {
		return fmt.Errorf("%s.port is required; see the ports with: thzlab doctor", key)
	}
	return nil
}

func checkAPT(s Stages) error {
	const maxBay = 3
	generation, known := apt.GenerationOf(s.Controller)
	switch {
	case !known:
		return fmt.Errorf("stages.controller is %q; use %s", s.Controller, apt.Generations)
	case s.TriggerMode != 0 && s.Controller != "bsc20x":
		return errors.New("stages.trigger_mode needs a bsc20x controller; set it to 0")
	}
	axes := s.Axes()
	for i, axis := range axes {
		key := "stages." + AxisIndex(i).String()
		for j, other := range axes[:i] {
			switch shared := axis.Name() == other.Name() && axis.Name() != ""; {
			case shared && !generation.HasBays:
				return fmt.Errorf("each of these stages has a controller of its own; give stages.%s and %s their own ports", AxisIndex(j), key)
			case shared && (axis.Bay == other.Bay || axis.Bay == 0 || other.Bay == 0):
				return fmt.Errorf("stages.%s and %s are the same motor; give each its own bay or port", AxisIndex(j), key)
			}
		}
		err := cmp.Or(portRequired("stages", Link{Endpoint: axis.Endpoint}), Within(key+".bay", float64(axis.Bay), 0, maxBay),
			Within(key+".min_mm", axis.MinMM, 0, generation.LongestMM), Within(key+".max_mm", axis.MaxMM, axis.MinMM, generation.LongestMM))
		if err != nil {
			return err
		}
	}
	return cmp.Or(s.checkProfile(generation.Fastest), Within("stages.home_speed_mm_s", s.HomeSpeedMMS, 0.1, min(generation.Fastest.SpeedMMS, 5)),
		Within("stages.trigger_mode", float64(s.TriggerMode), 0, math.MaxUint8))
}

func openAPT(ctx context.Context, links *Links, config Stages, i AxisIndex) (instruments.Axis, error) {
	axis := config.Axes()[i]
	generation, _ := apt.GenerationOf(config.Controller)
	if axis.Baud = apt.Baud; !generation.HasBays {
		axis.Bay = 0
	}
	controller, err := Shared(links, axis.Name(), func() (*apt.Controller, error) {
		conn, err := links.Conn(ctx, axis.Endpoint)
		if err != nil {
			return nil, err
		}
		if config.AcceptModel != "" {
			generation.Models = append(generation.Models, config.AcceptModel)
		}
		return apt.Open(ctx, conn, apt.Options{Generation: generation, Bays: axis.Bay > 0, Acknowledge: config.Acknowledge})
	})
	if err != nil {
		return nil, err
	}
	options := apt.AxisOptions{Bay: axis.Bay, Profile: config.Profile, HomeSpeedMMS: config.HomeSpeedMMS}
	if i == X {
		options.TriggerMode = byte(config.TriggerMode)
	}
	return controller.Axis(ctx, options)
}

func chooseSR830(config LockIn) (instruments.LockInSettings, error) {
	const maxBaud = 19200
	settings, err := sr830.Choose(config.LockInSettings)
	if config.GPIBAddress == nil && config.Baud > maxBaud {
		err = fmt.Errorf("lockin.baud is %d; an SR830 goes up to %d", config.Baud, maxBaud)
	}
	return settings, cmp.Or(portRequired("lockin", config.Link), err)
}

func openSR830(ctx context.Context, links *Links, config LockIn) (instruments.LockIn, error) {
	messenger, err := links.Messenger(ctx, config.Link)
	if err != nil {
		return nil, err
	}
	return sr830.Open(ctx, messenger)
}

func checkGRBL(s Stages) error {
	if s.X.Name() != "" || s.Y.Name() != "" || s.Z != nil && s.Z.Name() != "" {
		return errors.New("a gantry has one port; give it as stages.port")
	}
	return portRequired("stages", Link{Endpoint: s.Endpoint})
}

func openGRBL(ctx context.Context, links *Links, config Stages, i AxisIndex) (instruments.Axis, error) {
	gantry, err := Shared(links, config.Name(), func() (*grbl.Gantry, error) {
		conn, err := links.Conn(ctx, config.Axes()[i].Endpoint)
		if err != nil {
			return nil, err
		}
		return grbl.Open(ctx, conn, config.Profile, len(config.Axes()))
	})
	if err != nil {
		return nil, err
	}
	return gantry.Axis(int(i)), nil
}

func chooseSR860(config LockIn) (instruments.LockInSettings, error) {
	settings, err := sr860.Choose(config.LockInSettings)
	return settings, cmp.Or(portRequired("lockin", config.Link), err)
}

func openSR860(ctx context.Context, links *Links, config LockIn) (instruments.LockIn, error) {
	messenger, err := links.Messenger(ctx, config.Link)
	if err != nil {
		return nil, err
	}
	return sr860.Open(ctx, messenger)
}

func openSynthesizer(ctx context.Context, links *Links, link Link) (instruments.Source, error) {
	messenger, err := links.Messenger(ctx, link)
	if err != nil {
		return nil, err
	}
	return scpi.Open(ctx, messenger)
}

func openBridge(ctx context.Context, links *Links, e transport.Endpoint) (*bridge.Client, error) {
	return Shared(links, e.Name(), func() (*bridge.Client, error) {
		conn, err := links.Conn(ctx, e)
		if err != nil {
			return nil, err
		}
		return bridge.Open(ctx, conn)
	})
}

func bridgePortRequired(key string, e transport.Endpoint) error {
	if e.Port == "" {
		return fmt.Errorf(`%s.port is required; give the server's, such as "tcp://127.0.0.1:7800"`, key)
	}
	return nil
}

func checkBridgeStages(s Stages) error {
	for _, axis := range s.Axes() {
		if err := bridgePortRequired("stages", axis.Endpoint); err != nil {
			return err
		}
	}
	return nil
}

func openBridgeAxis(ctx context.Context, links *Links, config Stages, i AxisIndex) (instruments.Axis, error) {
	client, err := openBridge(ctx, links, config.Axes()[i].Endpoint)
	if err != nil {
		return nil, err
	}
	return client.Axis(i.String()), nil
}

func chooseBridgeDetector(config LockIn) (instruments.LockInSettings, error) {
	if config.GPIBAddress != nil {
		return config.LockInSettings, errors.New("a bridge has no lockin.gpib_address; give the address to its server")
	}
	return config.LockInSettings, bridgePortRequired("lockin", config.Endpoint)
}

func openBridgeDetector(ctx context.Context, links *Links, config LockIn) (instruments.LockIn, error) {
	return openBridge(ctx, links, config.Endpoint)
}
