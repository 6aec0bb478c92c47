package runs

import (
	"strings"
	"testing"

	"github.com/thzlab/thzlab/scan"
)

func TestTooManyPointsAreRefusedUnread(t *testing.T) {
	large := &scan.Folder{Header: scan.Header{Import: &scan.Import{Points: scan.MaxPoints}}}
	if err := checkImageFolders([]*scan.Folder{large, large, large}); err == nil || !strings.Contains(err.Error(), "limit is 33554432") {
		t.Errorf("got %v", err)
	}
}
