# Images one object in both directions at several frequencies, and plots how well the backward image is suppressed.
# If the bench has no synthesizers under control, as sim-sweep has, you are asked to tune it for each frequency.
object = param("object", "digit:3")
frequencies = param("frequencies_ghz", [380.0, 390.0, 400.0, 410.0, 420.0])
mode = param("mode", "fastest")

# A frequency that a synthesizer cannot reach is refused here, before anyone turns a knob.
usual = set_source()
if usual.power_dbm != None:
    for frequency in frequencies + [usual.frequency_ghz]:
        set_source(frequency)
calibrate()

pairs = []
for frequency in frequencies:
    set_source(frequency)
    pairs.append((scan(object, "forward", mode), scan(object, "backward", mode)))

powers, ratios = [], []
for forward_scan, backward_scan in pairs:
    forward, backward = measure(forward_scan), measure(backward_scan)
    powers.append(forward.power_mm2)
    ratios.append(10 * math.log(forward.power_mm2 / backward.power_mm2, 10))
    bound = "at least " if backward.at_floor else ""
    note("%s GHz: forward is %s%s dB above backward." % (forward_scan.frequency_ghz, bound, round(ratios[-1], 1)))
plot("forward-power", frequencies, powers, "frequency (GHz)", "forward power (mm² of open beam)")
plot("suppression", frequencies, ratios, "frequency (GHz)", "forward / backward (dB)")
