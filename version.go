package thzlab

import (
	"cmp"
	"runtime/debug"
)

// version is set by the linker in release archives.
var version string

// Version is the release of this library, or what the go command recorded of its source.
func Version() string {
	recorded := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/thzlab/thzlab" {
				recorded = module.Version
			}
		}
	}
	return cmp.Or(version, recorded, "(devel)")
}
