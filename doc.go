// Package thzlab takes a terahertz diffractive network from its design to a verdict on the printed part.
// The commands, the scripts and the live page call only this package, so a program can do whatever they do.
//
// # At the desk
//
// A job that needs no bench is one function, most often of a struct of options. Designs and models are named by a path or a built-in name.
//
//   - Design: [Train], [TrainDecoder], [ImportLayers], [Simulate], [Evaluate], [Explain] and [FetchData].
//   - Print: [WriteSTLs].
//   - Judge scans: [Compare], [Diagnose] and [Report]. A failed verdict is a result, not an error.
//   - Exchange scans: [ListScans], [ImportScan], [Export] and [SyncInflux].
//
// # At the bench
//
// [LabOptions] names a bench and a lab folder, which keeps the calibrations; the bench "sim" is simulated.
// [WithLab] or [OpenLab] gives a [Lab], which calibrates, scans, moves and reads. These open the bench themselves:
//
//   - [RunScript] runs a Starlark experiment, and [Demo] a whole validation on the simulated bench.
//   - [ResumeScan] and [ResumeScript] continue a run that was interrupted.
//   - [Doctor] checks the instruments, and moves nothing.
//
// Cancelling a job's context halts the stages and keeps what has been measured.
// [Watched] puts the live page and InfluxDB around any such job. [ServePage] shows past runs,
// and [ServeTwin] offers the simulated instruments to other programs.
package thzlab
