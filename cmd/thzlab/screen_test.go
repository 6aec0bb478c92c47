package main

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestAFrozenTerminalStopsNothingAndLosesNothing(t *testing.T) {
	terminal, frozen := io.Pipe() // blocks until it is read
	w := newImpatientWriter(frozen)
	var want strings.Builder
	for i := range 1000 {
		fmt.Fprintln(io.MultiWriter(w, &want), "line", i)
	}
	fmt.Fprint(io.MultiWriter(w, &want), "an unfinished line")
	want.WriteString("\n")
	go func() {
		w.settle()
		frozen.Close()
	}()
	if got, _ := io.ReadAll(terminal); string(got) != want.String() {
		t.Errorf("got %d bytes, want the %d that were written, in order", len(got), want.Len())
	}
}
