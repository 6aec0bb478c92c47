//go:build !amd64

package wave

func supportedKernels() []*kernelSet { return []*kernelSet{&goKernels} }
