// Package compare judges a built stack by its scans: it scores them against simulation, gives a verdict,
// diagnoses what is wrong, and reports all that. It works on plain measurements; package runs reads them from run folders.
//
// Its terms:
//   - A view is a scan cut down to the design's field of view. A simulation always passes through the probe, raster and
//     resampling of the view that it is compared with.
//   - A close-up is a view of a small part of the field of view, such as a focal spot. It is scored on its own points.
//   - The envelope is some hundreds of simulated stacks that count as correctly built. Each has assembly errors within
//     the tolerance, the usual flaws of a print and a beam, and the error of the layer model.
//   - A subject is a view among the envelope's images of it. The verdict asks how unusual the subjects are.
//   - A state is how a stack and its bench depart from the design: shifts, gaps, material, origins and beam.
//   - A target is a view as the fit sees it, and its misfit is the share of its contrast that a state leaves unexplained.
//   - An assembly is a way to put the layers together, and a correction is a way in which a scan's labels may be wrong.
//   - An explanation is an assembly, a state and a correction for each scan. The diagnosis is the best that the search finds.
package compare
