package design_test

import (
	"fmt"
	"log"

	"github.com/thzlab/thzlab/design"
)

func ExampleSimulator() {
	model, err := design.LoadModel("imager-bench-reference")
	if err != nil {
		log.Fatal(err)
	}
	object, err := design.LoadObject("digit:7", model.Design)
	if err != nil {
		log.Fatal(err)
	}
	simulator, err := design.NewSimulator(model, design.Setup{})
	if err != nil {
		log.Fatal(err)
	}
	for _, direction := range []design.Direction{design.Forward, design.Backward} {
		fmt.Printf("%s: %.2f%%\n", direction, 100*simulator.Run(object, direction).Efficiency())
	}
	// Output:
	// forward: 8.38%
	// backward: 0.33%
}
