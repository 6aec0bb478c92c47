// Package version says which release this is, and which stored files it can read.
package version

import (
	"cmp"
	"runtime/debug"
)

// release is set by the linker in release archives.
var release string

// Number is the release of this library, or what the go command recorded of its source.
func Number() string {
	recorded := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/thzlab/thzlab" {
				recorded = module.Version
			}
		}
	}
	return cmp.Or(release, recorded, "(devel)")
}

// Program is the name and the version, as stored files record them.
func Program() string { return "thzlab " + Number() }
