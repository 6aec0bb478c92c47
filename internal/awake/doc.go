// Package awake keeps the computer fit to run a bench.
package awake
