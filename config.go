package thzlab

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/thzlab/thzlab/configs"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/instruments/twin"
	"github.com/thzlab/thzlab/internal/tomlfile"
)

// The fastest that a twin can be paced, as multiples of real time. A served twin's replies must still beat its clients' time-outs.
const (
	maxSpeed       = 1e6
	maxServedSpeed = 1e3
)

const minSpeed = 0.1

// BenchConfig is a bench config file.
type BenchConfig struct {
	Name string `toml:"-"` // the built-in name or the path
	Text []byte `toml:"-"` // the file, which each scan keeps a copy of; a Lab writes it anew if the fields have changed

	Model string `toml:"model,omitempty"` // what is mounted unless a scan says otherwise
	bench.Config
	design.Optics
	Twin   *twin.Settings `toml:"twin,omitempty"`   // makes the bench a twin in this process
	Served *Served        `toml:"served,omitempty"` // says that the ports lead to a twin in another
}

// Served is what a client needs to know of sim serve.
type Served struct {
	Operator string  `toml:"operator"`
	Speed    float64 `toml:"speed"`
}

// LoadBench reads and checks a built-in bench config or a file.
func LoadBench(nameOrPath string) (*BenchConfig, error) {
	text, err := configs.Benches.Read(nameOrPath)
	if err != nil {
		return nil, err
	}
	return ParseBench(nameOrPath, text)
}

// ParseBench reads and checks the text of a bench config. The name appears in errors.
func ParseBench(name string, text []byte) (*BenchConfig, error) {
	c := &BenchConfig{Name: name, Text: text, Config: bench.DefaultConfig()}
	if err := tomlfile.Decode(name, text, c); err != nil {
		return nil, err
	}
	if c.Twin != nil { // again, now onto the twin's defaults
		*c = BenchConfig{Name: name, Text: text, Config: bench.DefaultConfig(), Twin: new(twin.DefaultSettings())}
		if err := tomlfile.Decode(name, text, c); err != nil {
			return nil, err
		}
	}
	if err := c.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return c, nil
}

// givenOrLoaded loads the named config, or checks and copies one that is given.
// A program may have changed that since it was read, and then the copy has a new text, which says what is in use.
func givenOrLoaded(given *BenchConfig, nameOrPath string) (*BenchConfig, error) {
	if given == nil {
		return LoadBench(nameOrPath)
	}
	if err := given.check(); err != nil {
		return nil, err
	}
	config := *given
	if written, err := ParseBench(config.Name, config.Text); err == nil && reflect.DeepEqual(written, given) {
		return written, nil
	}
	var err error
	config.Text, err = given.Encode()
	return &config, err
}

// emptyList is how the encoder writes a list that was never set. Read back, it would count as set.
var emptyList = regexp.MustCompile(`(?m)^\w+ = \[\]\n`)

// Encode writes the config as it now is, without comments.
func (c *BenchConfig) Encode() ([]byte, error) {
	text, err := toml.Marshal(c)
	return emptyList.ReplaceAll(text, nil), err
}

func (c *BenchConfig) check() error {
	err := cmp.Or(c.Validate(), c.Probe.Check(), c.Illumination.Check())
	switch {
	case err != nil:
		return err
	case c.Twin != nil && c.Served != nil:
		return errors.New("a bench has [twin] or [served], not both; remove one")
	case c.Twin != nil:
		return c.Twin.Validate()
	case c.Served != nil:
		return bench.Within("served.speed", c.Served.Speed, 1, maxServedSpeed)
	}
	return nil
}

// twinOptions describes this bench's twin: the configured one, or the default behind a real bench's settings.
func (c *BenchConfig) twinOptions() twin.Options {
	o := twin.Options{Bench: c.Config, Probe: c.Probe, Illumination: c.Illumination, Settings: twin.DefaultSettings()}
	if c.Twin != nil {
		o.Settings = *c.Twin
	}
	return o
}

// modelPath looks for the config's model beside the config first.
func (c *BenchConfig) modelPath() string {
	beside := filepath.Join(filepath.Dir(c.Name), c.Model)
	if info, err := os.Stat(beside); err == nil && !info.IsDir() && c.modelIsFile() {
		return beside
	}
	return c.Model
}

func (c *BenchConfig) modelIsFile() bool { return strings.EqualFold(filepath.Ext(c.Model), ".npz") }
