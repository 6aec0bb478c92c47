// Package thzlab opens a lab and runs each of its jobs: design, print, scan, calibrate and compare.
// The commands, the scripts and the live page call only this package.
package thzlab
