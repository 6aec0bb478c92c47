package figure

import (
	"math"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

// finishAxis leaves a little room round the data, and makes the axis logarithmic if asked to.
func finishAxis(axis *plot.Axis, logarithmic bool) {
	if axis.Min > axis.Max { // no data
		return
	}
	if !logarithmic {
		room := 0.04 * (axis.Max - axis.Min)
		axis.Min, axis.Max = axis.Min-room, axis.Max+room
		return
	}
	axis.Min, axis.Max = axis.Min/1.2, axis.Max*1.2
	axis.Scale, axis.Tick.Marker = plot.LogScale{}, plot.TickerFunc(logTicks)
}

// linearTicks writes gonum's labels again, as it may round a tick at 1.15 to "1.1".
func linearTicks(low, high float64) []plot.Tick {
	ticks := plot.DefaultTicks{}.Ticks(low, high)
	for i, tick := range ticks {
		if math.Abs(tick.Value) < 1e-9*(high-low) {
			tick.Value = 0
		}
		if !tick.IsMinor() {
			ticks[i].Label = strconv.FormatFloat(tick.Value, 'g', 8, 64)
		}
	}
	return ticks
}

// logTicks labels the decades, on a shorter axis also 2 and 5, and on a very short one every tick.
func logTicks(low, high float64) (ticks []plot.Tick) {
	if high/low < 2 {
		return linearTicks(low, high)
	}
	decades := math.Log10(high) - math.Log10(low)
	for power := int(math.Floor(math.Log10(low))); power <= int(math.Log10(high)); power++ {
		for digit := 1; digit <= 9; digit++ {
			tick := plot.Tick{Value: float64(digit) * math.Pow10(power)}
			if digit == 1 && power%int(1+decades/10) == 0 || decades < 2.5 && (digit == 2 || digit == 5) || decades < 0.7 {
				tick.Label = strconv.FormatFloat(tick.Value, 'g', 4, 64)
			}
			if low <= tick.Value && tick.Value <= high && (digit == 1 || decades < 8) {
				ticks = append(ticks, tick)
			}
		}
	}
	return ticks
}

// nameCategories labels whole x values, at a slant if the names would touch.
func nameCategories(p *plot.Plot, names []string, width vg.Length) {
	if len(names) == 0 {
		return
	}
	ticks := make(plot.ConstantTicks, len(names))
	for i, name := range names {
		ticks[i] = plot.Tick{Value: float64(i), Label: name}
		if p.X.Tick.Label.Width(name) > 0.7*width/vg.Length(len(names)) {
			p.X.Tick.Label.Rotation, p.X.Tick.Label.XAlign, p.X.Tick.Label.YAlign = math.Pi/4, text.XRight, text.YTop
		}
	}
	p.X.Tick.Marker, p.X.Min, p.X.Max = ticks, -0.5, float64(len(names))-0.5
}
