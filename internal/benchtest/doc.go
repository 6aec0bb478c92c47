// Package benchtest holds the tests of the whole bench: drivers, scans and calibration against the twin's truth.
// Each study runs a quick subset; THZLAB_STUDY=1 runs it in full, on other seeds.
package benchtest
