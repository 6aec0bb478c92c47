package design

import "github.com/thzlab/thzlab/internal/safefile"

// ImportOptions says how to make a model from layers made elsewhere. Errors name its fields as Options.As and so on.
type ImportOptions struct {
	// Files hold one layer or several each, from A to B. They are .npy, .npz, .mat or PyTorch files, tables in text, or grey pictures.
	Files []string
	// As is what the values are: one of LayerUnits.
	As string
	// Arrays names the arrays to take from a file that has others of the layers' size, in order. A * stands for any text.
	Arrays []string
	// Unchecked accepts values that look as if they were in another unit, and complex masks that also dim the light.
	Unchecked bool
}

// ImportLayers makes a model file from a design and layers made elsewhere. It also says where each layer came from.
func ImportLayers(designName string, o ImportOptions, out string) (sources []string, err error) {
	d, err := Load(designName)
	if err != nil {
		return nil, err
	}
	if err := safefile.CheckFree(out); err != nil {
		return nil, err
	}
	model, sources, err := o.model(d)
	if err != nil {
		return nil, err
	}
	return sources, model.Save(out)
}
