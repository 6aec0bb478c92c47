// Package thzlab is a terahertz bench, opened in a lab folder, and what is done at it.
//
// [LabOptions] names a bench and a lab folder, which keeps the calibrations; the bench "sim" is simulated.
// [WithLab] or [OpenLab] gives a [Lab], which calibrates, scans, moves and reads. Cancelling a job's context
// halts the stages and keeps what has been measured. These open the bench themselves:
//
//   - [Demo] runs a whole validation on the simulated bench.
//   - [ResumeScan] continues a scan that was interrupted.
//   - [Doctor] checks the instruments, and moves nothing.
//   - [ServeTwin] offers the simulated instruments to other programs.
//
// The other jobs are in the packages below this one:
//
//   - design and its sub-packages simulate, train, evaluate, explain and print models.
//   - compare/runs judges scans, and exchanges them with other programs.
//   - experiment runs and resumes scripts, and experiment/watch follows any run on the live page and in InfluxDB.
package thzlab
