package sim

import (
	"math"
	"time"

	"github.com/thzlab/thzlab/instruments"
)

// Input is what is wired to the lock-in.
type Input struct {
	// Volts is the rms of the signal's fundamental at a time that is not before the last change of the bench.
	Volts func(at time.Duration) float64
	// Aux is the voltage on an auxiliary input.
	Aux func(input int, at time.Duration) float64
	// White noise in V/√Hz, in phase with the signal and across it.
	Noise, QuadratureNoise float64
	// RelativeNoise adds to Noise for each volt of signal.
	RelativeNoise float64
}

const (
	bufferPoints = 16383
	// fullScaleSteps is the resolution of the outputs, taken to be that of the FAST stream.
	fullScaleSteps = 30000
)

// LockIn is an SR830. Its output filter runs only when something is about to change or be read.
type LockIn struct {
	Input Input

	world            *World
	serial           string
	quirks           Quirks
	chopHz           float64
	startLag, jitter time.Duration

	settings  map[string]float64
	displays  [2][2]int
	offsets   [3][2]float64
	lias, esr int
	serialOut bool // OUTX 0

	filter   [4]float64
	filtered time.Duration // the time that filter holds
	period   []piece       // the input over the last period of the chopping, for the synchronous filter

	buffer     [2][]float32
	storing    bool
	nextSample time.Duration

	overloaded, unlocked bool // injected
	rangeless            bool // its readings are not bound to the sensitivity
}

// piece is the mean input over some time.
type piece struct{ volts, nanoseconds float64 }

func (*LockIn) busy() time.Duration { return 0 }

// Bits of the status bytes.
const (
	inputOverload, outputOverload, unlock, triggered = 0x01, 0x04, 0x08, 0x40
	inputOverflow, outOfRange, illegal, powerCame    = 0x01, 0x10, 0x20, 0x80
)

func (l *LockIn) powerOn() {
	l.reset()
	l.serialOut, l.lias, l.esr = false, 0, powerCame
}

func (l *LockIn) timeConstant() time.Duration {
	code := int(l.settings["OFLT"])
	return time.Duration(float64(10*time.Microsecond) * math.Pow10(code/2) * float64(1+2*(code%2)))
}

func (l *LockIn) fullScale() float64 {
	code := int(l.settings["SENS"])
	return [3]float64{2, 5, 10}[code%3] * math.Pow10(code/3-9)
}

// Sync brings the filter and the buffer up to the present. Whatever is about to change the input calls it first.
func (l *LockIn) Sync() {
	for l.storing && l.settings["SRAT"] < 14 && l.nextSample <= l.world.now {
		l.run(l.nextSample)
		l.store()
		l.nextSample += instruments.Seconds(math.Exp2(4 - l.settings["SRAT"]))
	}
	l.run(l.world.now)
}

// run integrates the filter's poles by the trapezoidal rule, which keeps their delay exact.
func (l *LockIn) run(to time.Duration) {
	if to <= l.filtered {
		return
	}
	tau := l.timeConstant()
	from := max(l.filtered, to-20*tau-l.averaged()) // it has forgotten anything older
	steps := int((to-from)*2/tau) + 1
	dt := float64(to-from) / float64(steps)
	h, rootHz := dt/float64(tau)/2, 1/math.Sqrt(2*dt/1e9)
	gain, averaged := l.gain(), l.averaged()
	for i := range steps {
		volts := gain * l.Input.Volts(from+time.Duration((float64(i)+0.5)*dt))
		volts += (l.Input.Noise + l.Input.RelativeNoise*volts) * rootHz * l.world.rand.NormFloat64()
		if averaged > 0 {
			volts = l.average(piece{volts, dt}, float64(averaged))
		}
		sum := 2 * volts
		for pole, old := range l.filter {
			l.filter[pole] = (old*(1-h) + h*sum) / (1 + h)
			sum = old + l.filter[pole]
		}
	}
	l.filtered = to
	l.latch()
}

// averaged is the time over which the synchronous filter averages. It acts only below 200 Hz.
func (l *LockIn) averaged() time.Duration {
	if l.chopHz >= 200 || l.settings["SYNC"] == 0 {
		return 0
	}
	return instruments.Seconds(1 / l.chopHz)
}

// average adds a piece of input, and returns the mean over the latest period.
func (l *LockIn) average(latest piece, period float64) float64 {
	l.period = append(l.period, latest)
	sum, left, oldest := 0.0, period, len(l.period)
	for left > 0 && oldest > 0 {
		oldest--
		used := min(l.period[oldest].nanoseconds, left)
		sum, left = sum+used*l.period[oldest].volts, left-used
	}
	l.period = l.period[oldest:]
	return sum / period
}

// ripple is what the poles leave of the mixer's output at twice the chopping frequency, as a share of the signal, along it and across it.
func (l *LockIn) ripple(poles int) (along, across float64) {
	if l.averaged() > 0 {
		return 0, 0
	}
	omega := 2 * math.Pi * 2 * l.chopHz
	lag, passed := omega*l.timeConstant().Seconds(), 1.0
	for range poles {
		passed /= math.Sqrt(1 + lag*lag)
	}
	sin, cos := math.Sincos(math.Mod(omega*l.filtered.Seconds(), 2*math.Pi))
	return passed * cos, passed * sin
}

// gain is the share of the signal that these settings detect.
func (l *LockIn) gain() float64 {
	s := l.settings
	switch {
	case s["HARM"] != 1, s["ISRC"] > 1, s["FMOD"] == 1 && math.Abs(s["FREQ"]-l.chopHz) > 1:
		return 0
	case l.unlocked, l.overloaded:
		return 0.3
	}
	return 1
}

func (l *LockIn) latch() {
	if l.overloaded || l.settings["ICPL"] == 1 { // the detector idles at 2 V
		l.lias |= inputOverload
	}
	if l.unlocked {
		l.lias |= unlock
	}
	if !l.rangeless && math.Abs(l.filter[int(l.settings["OFSL"])]) > 1.09*l.fullScale() {
		l.lias |= outputOverload
	}
}

// outputs returns X, Y, R and θ, less their offsets.
func (l *LockIn) outputs() [4]float64 {
	slope, scale := int(l.settings["OFSL"]), l.fullScale()
	if l.rangeless {
		scale = max(2*math.Abs(l.filter[slope]), 100*l.Input.Noise/math.Sqrt(l.timeConstant().Seconds()), 1e-12)
	}
	bandwidth := [4]float64{1.0 / 4, 1.0 / 8, 3.0 / 32, 5.0 / 64}[slope] / l.timeConstant().Seconds()
	along, across := min(l.filter[slope], 1.09*scale), l.Input.QuadratureNoise*math.Sqrt(bandwidth)*l.world.rand.NormFloat64()
	rippleAlong, rippleAcross := l.ripple(slope + 1)
	along, across = along*(1+rippleAlong), across+along*rippleAcross
	// The detector's output falls as power rises, and the cables add a little.
	sin, cos := math.Sincos((176 - l.settings["PHAS"]) * math.Pi / 180)
	x, y := along*cos-across*sin, along*sin+across*cos
	out := [4]float64{x, y, math.Hypot(x, y), math.Atan2(y, x) * 180 / math.Pi}
	if l.quirks.StaleMagnitude && slope > 0 { // the last pole moves towards the one before it
		out[2] = math.Abs(out[2] - (l.filter[slope-1]-l.filter[slope])*min(0.002/l.timeConstant().Seconds(), 1))
	}
	for i, offset := range l.offsets {
		out[i] = math.Round(out[i]/scale*fullScaleSteps)*scale/fullScaleSteps - offset[0]/100*scale
	}
	return out
}

func (l *LockIn) display(channel int, outputs [4]float64) float64 {
	switch choice := l.displays[channel][0]; choice {
	case 0, 1:
		return outputs[2*choice+channel]
	case 2:
		return l.Input.Noise
	default:
		return l.aux(2*channel + choice - 2)
	}
}

// aux has the converter's resolution of a third of a millivolt.
func (l *LockIn) aux(input int) float64 {
	return math.Round(l.Input.Aux(input, l.filtered)*3000) / 3000
}

func (l *LockIn) store() {
	outputs := l.outputs()
	for channel, stored := range l.buffer {
		if len(stored) == bufferPoints {
			if l.settings["SEND"] == 0 {
				l.storing = false
				return
			}
			stored = stored[1:]
		}
		l.buffer[channel] = append(stored, float32(l.display(channel, outputs)))
	}
}

// start begins storing after a lag, with a uniform jitter of the given rms.
func (l *LockIn) start(jitter time.Duration) {
	if !l.storing {
		l.storing = true
		l.nextSample = l.world.now + l.startLag + time.Duration(l.world.rand.Float64()*math.Sqrt(12)*float64(jitter))
	}
}

// trigger is a rising edge on the rear input, which acts within 2 ms.
func (l *LockIn) trigger() {
	l.Sync()
	l.lias |= triggered
	if l.settings["TSTR"] == 1 {
		l.start(milliseconds(2 / math.Sqrt(12)))
	}
	if l.storing && l.settings["SRAT"] == 14 {
		l.store()
	}
}
