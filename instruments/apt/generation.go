package apt

import "github.com/thzlab/thzlab/instruments"

// Generation is a family of controllers and stages that share their units and their profile. The figures are those of
// the protocol's manual and of the settings that come with Kinesis.
type Generation struct {
	Models                 []string
	PerMM, PerMMS, PerMMS2 float64
	Fastest                instruments.Profile
	LongestMM              float64
	HasBays                bool // some of its models do

	homeOffsetMM         float64 // from the switch to position 0
	restPower, movePower uint16  // percent
	leastHardware        uint16  // earlier versions have other units
	servo, hasBowIndex   bool
}

// Generations lists the names that GenerationOf knows.
const Generations = "bsc20x, bsc10x, lts, kdc101-z8 or kdc101-mts"

// GenerationOf returns the generation that a bench config names.
func GenerationOf(name string) (Generation, bool) {
	stepper := Generation{
		Models: []string{"BSC201", "SCC201", "BSC202", "BSC203"}, // a BSC201 calls itself SCC201
		PerMM:  409600, PerMMS: 21987328, PerMMS2: 4506, Fastest: instruments.Profile{SpeedMMS: 50, AccelerationMMS2: 50},
		LongestMM: 150, HasBays: true, homeOffsetMM: 0.1, restPower: 15, movePower: 30, hasBowIndex: true,
	}
	// The manual's 34,304 counts to the mm round the gear's ratio to 67. These are Kinesis's.
	servo := Generation{Models: []string{"KDC101"}, PerMM: 34554.96, PerMMS: 772981, PerMMS2: 263.84, servo: true}
	switch name {
	case "bsc20x":
		return stepper, true
	case "bsc10x":
		return Generation{
			Models: []string{"BSC101", "BSC102", "BSC103"},
			PerMM:  25600, PerMMS: 25600, PerMMS2: 25600, Fastest: instruments.Profile{SpeedMMS: 12, AccelerationMMS2: 10},
			LongestMM: 150, HasBays: true, homeOffsetMM: 0.1, restPower: 20, movePower: 100,
		}, true
	case "lts":
		stepper.Models, stepper.LongestMM, stepper.HasBays = []string{"LTS150", "LTS300", "LTS150C", "LTS300C"}, 300, false
		stepper.homeOffsetMM, stepper.restPower, stepper.leastHardware = 0.5, 5, 3
		return stepper, true
	case "kdc101-z8":
		servo.Fastest, servo.LongestMM, servo.homeOffsetMM = instruments.Profile{SpeedMMS: 2.6, AccelerationMMS2: 4}, 25, 0.3
		return servo, true
	case "kdc101-mts":
		servo.Fastest, servo.LongestMM, servo.homeOffsetMM = instruments.Profile{SpeedMMS: 2.4, AccelerationMMS2: 4.5}, 50, 1
		return servo, true
	}
	return Generation{}, false
}
