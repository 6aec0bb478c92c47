package logbook

import (
	"strings"
	"testing"
)

func FuzzJournal(f *testing.F) {
	f.Add(`{"kind":"start","source":{}}|{"kind":"call","call":{"id":1,"name":"scan","args":{"a":[1]}}}|{"kind":"scan","scan":1}|{"kind":"result","result":null}` +
		`|{"kind":"redo","scan":2,"replaces":1}|{"kind":"replaced","scan":2,"replaces":1}|{"kind":"complete"}`)
	f.Fuzz(func(t *testing.T, records string) {
		var ledger Ledger
		for line := range strings.SplitSeq(records, "|") {
			if record, err := ledger.decode("journal", []byte(line)); err == nil {
				ledger.apply(record)
			}
		}
		for _, scan := range ledger.CurrentScans() {
			if ledger.Replaced[scan] != 0 {
				t.Errorf("scan %d counts, though it was replaced", scan)
			}
		}
	})
}
