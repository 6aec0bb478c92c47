package terminal

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
)

func TestAnswersAtTheTerminal(t *testing.T) {
	earlier, later := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	for _, c := range []struct {
		lines  []typed
		person bool
		want   string
	}{
		{[]typed{{"\r", later}}, true, "<nil>"},
		{[]typed{{"#", later}, {"", later}}, true, "<nil>"},
		{[]typed{{"", earlier}, {"STOP", later}}, true, "stopped"},
		{[]typed{{"", earlier}}, false, "<nil>"},
		{[]typed{{"#", later}, {"", later}}, false, "stopped"},
		{nil, true, "standard input has ended"},
	} {
		lines := make(chan typed, len(c.lines))
		for _, line := range c.lines {
			lines <- line
		}
		close(lines)
		if got := fmt.Sprint(awaitAnswer(t.Context(), lines, io.Discard, c.person)); !strings.Contains(got, c.want) {
			t.Errorf("%v gave %s, want %s", c.lines, got, c.want)
		}
	}
}
