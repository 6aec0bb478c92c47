package thzlab

import (
	"context"
	"errors"
	"fmt"

	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/instruments/transport"
)

// Checkup is what Doctor found.
type Checkup struct {
	Healthy  bool                 `json:"healthy"`
	Ports    []transport.PortInfo `json:"ports"`
	Findings []bench.Finding      `json:"findings"`
}

// Doctor lists the serial ports, examines the bench if the options name one, and asks each of lockInPorts whether an SR830 is there.
// It sends nothing to any other port, and nothing moves.
func Doctor(ctx context.Context, o LabOptions, lockInPorts []string) (Checkup, error) {
	checkup := Checkup{Healthy: true, Ports: []transport.PortInfo{}, Findings: []bench.Finding{}}
	named := o.Bench != "" || o.Config != nil
	if !named && (o.Speed != 0 || o.WireLog != "" || o.Replay != "") {
		return checkup, errors.New("a speed, a wire log and a replay apply to a bench; name one, or leave them out")
	}
	ports, err := transport.ListPorts()
	if checkup.Ports = append(checkup.Ports, ports...); err != nil {
		checkup.Findings = append(checkup.Findings, bench.Finding{Part: "ports", Text: fmt.Sprintf("cannot be listed: %v", err)})
	}
	if named {
		l, err := wireLab(o)
		if err != nil {
			return checkup, err
		}
		checkup.Findings = append(checkup.Findings, bench.Examine(ctx, l.config.Config, l.wiring)...)
		if err := l.Close(); err != nil {
			return checkup, err
		}
	}
	for _, port := range lockInPorts {
		checkup.Findings = append(checkup.Findings, bench.ExamineLockIn(ctx, port, transport.System(transport.Bugst)))
	}
	for _, finding := range checkup.Findings {
		checkup.Healthy = checkup.Healthy && finding.Healthy
	}
	return checkup, context.Cause(ctx)
}
