package calibrate

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"time"

	"github.com/thzlab/thzlab/internal/safefile"
)

const (
	day = 24 * time.Hour
	// trustedFor is how long a calibration is used without a look at the open beam.
	trustedFor = 7 * day
	// clockSlack is how far the clocks of two computers that share a lab folder may differ.
	clockSlack = time.Hour
	// stillTrueDB is how far the open beam may read from its calibrated level.
	stillTrueDB = 1
)

func inFuture(t time.Time) bool { return time.Until(t) > clockSlack }

// latestFirst orders records by when they were made. One that is dated in the future may be of any age, so it comes last.
func latestFirst(a, b time.Time) int {
	if inFuture(a) != inFuture(b) {
		return a.Compare(b)
	}
	return b.Compare(a)
}

// AgeDays is negative for a calibration that is dated in the future.
func (c *Calibration) AgeDays() float64 { return float64(time.Since(c.Created)) / float64(day) }

// Describe names a calibration and its age.
func (c *Calibration) Describe() string {
	age, when := time.Since(c.Created), fmt.Sprintf("%.0f days old", c.AgeDays())
	switch {
	case inFuture(c.Created):
		when = "dated " + c.Created.Format(time.DateOnly) + ", in the future"
	case age < 2*time.Hour:
		when = fmt.Sprintf("%.0f min old", max(age.Minutes(), 0))
	case age < 2*day:
		when = fmt.Sprintf("%.0f hours old", age.Hours())
	}
	return fmt.Sprintf("calibration %s (%s)", c.ID, when)
}

// Stale reports whether a calibration has neither been made nor agreed with the open beam in the last week.
func (s *Store) Stale(c *Calibration) bool {
	recent := func(t time.Time) bool { return !inFuture(t) && time.Since(t) < trustedFor }
	if recent(c.Created) || recent(s.checked[c.ID]) {
		return false
	}
	var checked time.Time
	text, err := safefile.ReadAtMost(s.checkFile(c), safefile.MaxSmallBytes)
	return err != nil || json.Unmarshal(text, &checked) != nil || !recent(checked)
}

// Confirm fails unless a calibration agrees with a reading of the open beam at its spot, taken with the attenuator at markedDB.
// If it does, it is no longer stale.
func (s *Store) Confirm(c *Calibration, volts, monitorV, markedDB float64) error {
	power := c.converter(markedDB).unflagged(volts)
	if offDB := toDB(power * c.monitorGain(monitorV)); !(math.Abs(offDB) <= stillTrueDB) {
		return fmt.Errorf("by %s the open beam reads %+.1f dB, where it should read 0; clear the beam and check the attenuator, or calibrate again",
			c.Describe(), offDB)
	}
	s.checked[c.ID] = time.Now().UTC()
	_ = safefile.Replace(s.checkFile(c), safefile.JSON(s.checked[c.ID])) // without the file, the next session checks again
	return nil
}

func (s *Store) checkFile(c *Calibration) string {
	return filepath.Join(s.dir, calibrationsDir, c.Created.Format(recordTime)+".checked")
}
