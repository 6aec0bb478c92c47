package wave

import "golang.org/x/sys/cpu"

// supportedKernels lists the sets that this processor runs, fastest first.
func supportedKernels() (sets []*kernelSet) {
	if cpu.X86.HasAVX512F {
		sets = append(sets, &avx512Kernels)
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, &avx2Kernels)
	}
	return append(sets, &goKernels)
}
