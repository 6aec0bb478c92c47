# Reads the open beam on the axis at intervals, and plots how the source and the receiver drift together.
minutes = param("minutes", 60)
every_s = param("every_s", 60)

if param("calibrate", True):  # False uses the lab's latest calibration
    calibrate()
mount("open-beam")
move(0, 0, "forward")

start = now()
readings = [read(samples = 400)]
if readings[0].power == None:
    fail("the lab has no calibration of this bench; leave calibrate at True")
while readings[-1].seconds - start < 60 * minutes:
    wait(every_s - (now() - start) % every_s)
    readings.append(read(samples = 400))

mean = sum([r.power for r in readings]) / len(readings)
percent = [100 * (r.power / mean - 1) for r in readings]
note("The power stayed between %s%% and %s%% of its mean." % (round(min(percent), 1), round(max(percent), 1)))
plot("drift", [(r.seconds - start) / 60 for r in readings], percent, "time (min)", "power, from its mean (%)")
