package design

// ImportLayers makes a model file from a design and layers made elsewhere, whose values are AsThicknessMM or AsPhaseRad.
func ImportLayers(designName string, layers []string, as, out string) (*Model, error) {
	d, err := Load(designName)
	if err != nil {
		return nil, err
	}
	model, err := Import(d, layers, as)
	if err != nil {
		return nil, err
	}
	return model, model.Save(out)
}
