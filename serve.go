package thzlab

import (
	"context"
	"os"
	"path/filepath"

	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/instruments/transport"
	"github.com/thzlab/thzlab/instruments/twin"
	"github.com/thzlab/thzlab/internal/safefile"
)

// ServeOptions says which twin to serve, and how.
type ServeOptions struct {
	Bench  string       // a twin, or a real bench whose settings the default twin takes on
	Config *BenchConfig // takes the place of Bench
	TCP    bool         // loopback TCP even where there are ptys
	Speed  float64      // a multiple of real time
}

// ServedPorts is how to reach a served twin.
type ServedPorts struct {
	Stages   string `json:"stages"`
	LockIn   string `json:"lockin"`
	Operator string `json:"operator"`
	Bench    string `json:"bench"` // a config for these ports, which lasts as long as they do
}

// ServeTwin runs a twin from its power-on state, for any client, until the context ends. It calls ready once the ports are open.
func ServeTwin(ctx context.Context, o ServeOptions, ready func(ServedPorts) error) error {
	if err := bench.Within("the speed", o.Speed, 1, maxServedSpeed); err != nil {
		return err
	}
	config, err := givenOrLoaded(o.Config, o.Bench)
	if err != nil {
		return err
	}
	t, err := twin.Open(config.twinOptions())
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "thzlab-served-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	server, err := t.Listen(o.TCP)
	if err != nil {
		return err
	}
	client := config.clientOf(server, o.Speed)
	ports := ServedPorts{client.Stages.Axes()[0].Port, client.LockIn.Port, server.Operator, filepath.Join(dir, "served.toml")}
	text, err := client.Encode()
	if err == nil {
		err = safefile.Create(ports.Bench, safefile.Bytes(text))
	}
	if err == nil {
		err = ready(ports)
	}
	if err != nil {
		server.Close()
		return err
	}
	server.Serve(ctx, o.Speed)
	return nil
}

// clientOf is the config with the server's ports, and without the twin's truth.
func (c BenchConfig) clientOf(server *twin.Server, speed float64) BenchConfig {
	endpoints := []*transport.Endpoint{&c.Stages.Endpoint, &c.Stages.X.Endpoint, &c.Stages.Y.Endpoint, &c.LockIn.Endpoint}
	if c.Stages.Z != nil {
		c.Stages.Z = new(*c.Stages.Z)
		endpoints = append(endpoints, &c.Stages.Z.Endpoint)
	}
	for _, synthesizer := range []**bench.Synthesizer{&c.Source.Synthesizer, &c.Source.Oscillator} {
		if *synthesizer != nil {
			*synthesizer = new(**synthesizer)
			endpoints = append(endpoints, &(*synthesizer).Endpoint)
		}
	}
	for _, e := range endpoints {
		*e = transport.Endpoint{Port: server.Ports[e.Name()], Baud: e.Baud}
	}
	if c.Model = c.modelPath(); c.modelIsFile() {
		c.Model, _ = filepath.Abs(c.Model) // fails only without a current folder
	}
	c.Twin, c.Served = nil, &Served{server.Operator, speed}
	return c
}
