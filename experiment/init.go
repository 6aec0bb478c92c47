package experiment

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/thzlab/thzlab/configs"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/scan/influx"
)

// InitLab writes a starter lab folder, and returns the paths of its files. If any of them exists, it writes none.
func InitLab(dir string) (paths []string, err error) {
	files := map[string][]byte{filepath.Join(dir, "grafana-dashboard.json"): []byte(influx.Dashboard)}
	if files[filepath.Join(dir, "bench.toml")], err = configs.Benches.Read("paper"); err != nil {
		return nil, err
	}
	files[filepath.Join(dir, "bridge.py")] = configs.BridgeServer
	if files[filepath.Join(dir, "bridge.toml")], err = configs.Benches.Read("bridge"); err != nil {
		return nil, err
	}
	for _, name := range configs.Experiments.Names() {
		if files[filepath.Join(dir, "experiments", name+".star")], err = configs.Experiments.Read(name); err != nil {
			return nil, err
		}
	}
	paths = slices.Sorted(maps.Keys(files))
	for _, path := range paths {
		if err := safefile.CheckFree(path); err != nil {
			return nil, err
		}
	}
	for _, path := range paths {
		if err := safefile.Create(path, safefile.Bytes(files[path])); err != nil {
			return nil, err
		}
	}
	return paths, nil
}
