package compare

import "testing"

func TestAStackMayBeAsRoughAsItsPrinter(t *testing.T) {
	b := smallBench(t, 21)
	rough := *b.model
	rough.Design.Printer.RoughnessMM = 0.1
	smooth := b.model
	b.model = &rough
	scans := b.scans()
	if with, without := quickly(t, &rough, scans), quickly(t, smooth, scans); with.Verdict != Pass || without.Verdict != Fail {
		t.Errorf("got %s at %.2f with the printer, and %s at %.2f without", with.Verdict, with.Distance, without.Verdict, without.Distance)
	}
}
