package watch

import (
	"flag"
	"testing"

	"github.com/thzlab/thzlab/internal/miniature"
	"github.com/thzlab/thzlab/internal/testcache"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4") // a new default, as these tests mostly wait
	testcache.Run(m)
	if chromium.close != nil {
		chromium.close()
	}
}

// smallTwin mounts a small imager, whose scans have 12 x 12 points.
func smallTwin(t testing.TB) string { return miniature.Path(t, miniature.SolidTwin) }
