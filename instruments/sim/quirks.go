package sim

// Quirks are ways in which units in the field differ, or may differ, from the manuals.
type Quirks struct {
	// The stage controller's link.
	Model                string `toml:"model"`                 // what it calls itself
	HardwareType         int    `toml:"hardware_type"`         // of a motherboard; 0 is the manual's 45
	ShortStatus          bool   `toml:"short_status"`          // status blocks of 14 bytes, not 28
	NoEndMessages        bool   `toml:"no_end_messages"`       // silence after a move
	BareEndMessages      bool   `toml:"bare_end_messages"`     // end-of-move messages without a status block
	NeedsAcknowledgement bool   `toml:"needs_acknowledgement"` // none of those after 50 that were not acknowledged
	MutesPolls           bool   `toml:"mutes_polls"`           // nor any status on request
	RefusesExtras        bool   `toml:"refuses_extras"`        // a fault notice for each message that the manual does not list for every unit
	RoundsSettings       bool   `toml:"rounds_settings"`       // speeds lose their last bits, and soft limits and motor power are not kept
	ZeroAddresses        bool   `toml:"zero_addresses"`        // replies from and to address 0

	// Its status.
	NeverEnabled      bool    `toml:"never_enabled"`       // it moves, but never says that the channel is enabled
	JogBitsAtRest     bool    `toml:"jog_bits_at_rest"`    // the status says "jogging" while the stage stands still
	EndsOffCounts     int     `toml:"ends_off_counts"`     // the position is up to this far off after a move or homing
	SettlingMS        float64 `toml:"settling_ms"`         // and wanders for up to this long
	FalseRest         float64 `toml:"false_rest"`          // the share of replies in mid-move that say "not moving"
	StatusEveryMS     float64 `toml:"status_every_ms"`     // the position in a reply is refreshed only so often
	StatusLateMS      float64 `toml:"status_late_ms"`      // a reply is held up by as much as this
	FrozenWhileHoming bool    `toml:"frozen_while_homing"` // the counter stands still

	// Its motion.
	HomingScatterS float64 `toml:"homing_scatter_s"` // homing takes up to this much longer
	SCurve         bool    `toml:"s_curve"`          // ramps are not linear until the bow index is set to 0
	RunsAway       bool    `toml:"runs_away"`        // an absolute move goes the wrong way without end
	HomesForward   bool    `toml:"homes_forward"`    // homing runs away from the home switch
	HomeStalls     bool    `toml:"home_stalls"`      // homing never gets anywhere

	// The other instruments.
	NoTriggerCable   bool    `toml:"no_trigger_cable"`   // nothing joins the stage's trigger output to the lock-in
	StaleMagnitude   bool    `toml:"stale_magnitude"`    // the lock-in's R is 2 ms older than its X and Y
	TerminatedBinary bool    `toml:"terminated_binary"`  // LF after its binary data on GPIB
	PaddedReplies    bool    `toml:"padded_replies"`     // each reply through a Prologix adapter starts with a NUL
	SynthesizerBusyS float64 `toml:"synthesizer_busy_s"` // after each change of frequency or power
}

// SeenQuirks is the quirks that have been seen on real units and that a job can live with, and the scatter of homing.
func SeenQuirks() Quirks {
	return Quirks{
		HardwareType: 32, NeverEnabled: true, EndsOffCounts: 4, SettlingMS: 600, FalseRest: 0.01, HomingScatterS: 0.2,
		PaddedReplies: true, SynthesizerBusyS: 0.7,
	}
}
