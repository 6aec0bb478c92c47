package runs_test

import (
	"testing"

	"github.com/thzlab/thzlab/internal/testcache"
)

func TestMain(m *testing.M) { testcache.Run(m) }
