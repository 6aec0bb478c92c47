package metric

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// PCCLoss returns 1 - PCC, and fills slopes with its derivative with respect to each pixel of the image.
// It centres the target in place. A uniform target or image has no correlation to improve, and gives 1 with no slope.
func PCCLoss(slopes, target, image []float64) float64 {
	const leastContrast = 1e-9
	floats.AddConst(-stat.Mean(target, nil), target)
	copy(slopes, image)
	floats.AddConst(-stat.Mean(image, nil), slopes)
	targetNorm, imageNorm := floats.Norm(target, 2), floats.Norm(slopes, 2)
	if !(targetNorm > leastContrast && imageNorm > 0) {
		clear(slopes)
		return 1
	}
	pcc := floats.Dot(target, slopes) / (targetNorm * imageNorm)
	floats.Scale(pcc/(imageNorm*imageNorm), slopes)
	floats.AddScaled(slopes, -1/(targetNorm*imageNorm), target)
	return 1 - pcc
}
