//go:build deps

// Package deps holds modules in go.mod until the code that needs them is written.
package deps

import (
	_ "codeberg.org/sbinet/npyio/npz"
	_ "github.com/agnivade/levenshtein"
	_ "github.com/chromedp/chromedp"
	_ "github.com/creack/pty"
	_ "github.com/gofrs/flock"
	_ "github.com/influxdata/influxdb-client-go/v2"
	_ "github.com/pelletier/go-toml/v2"
	_ "github.com/rogpeppe/go-internal/testscript"
	_ "github.com/schollz/progressbar/v3"
	_ "github.com/spf13/cobra"
	_ "github.com/tarm/serial"
	_ "go.bug.st/serial"
	_ "go.bug.st/serial/enumerator"
	_ "go.starlark.net/starlark"
	_ "golang.org/x/image/draw"
	_ "golang.org/x/sync/errgroup"
	_ "golang.org/x/sys/cpu"
	_ "golang.org/x/term"
	_ "golang.org/x/text/encoding/unicode"
	_ "gonum.org/v1/gonum/optimize"
	_ "gonum.org/v1/plot/plotter"
	_ "gonum.org/v1/plot/vg/vgsvg"
	_ "pgregory.net/rapid"
)
