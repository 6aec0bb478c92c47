package compare

import (
	"errors"
	"fmt"
	"strings"

	"github.com/thzlab/thzlab/design"
)

// AsBuilt returns the stack as it stands: the diagnosed model's layers, with their fitted places and material.
// The origin and the beam belong to the bench, and are left out.
func (r *Diagnosis) AsBuilt() (*design.Model, error) {
	if !r.Explained {
		return nil, errors.New("the scans are not explained; a plain diagnosis says what to check")
	}
	for _, m := range r.Mistakes {
		if m.Layers != nil {
			return nil, fmt.Errorf("a mistake of assembly has to be put right first, and the stack scanned again: %s", strings.TrimSuffix(m.Text, "."))
		}
	}
	built := *r.model
	built.Design = built.Design.Built(r.Misalignment, *r.Index, *r.Extinction)
	built.Provenance.Diagnosed = &r.Misalignment
	return &built, built.Design.Check()
}
