package design

// Optics is how a bench lights a stack and looks at it.
type Optics struct {
	Probe        Probe        `toml:"probe" json:"probe"`
	Illumination Illumination `toml:"illumination" json:"illumination"`
}
