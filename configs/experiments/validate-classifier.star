# Validates a printed classifier of digits: it scans the detectors for each object,
# and sets the measured classes beside the simulated ones.
model = param("model", "overlap-d1d")
pairs = ["digit:%d+digit:%d" % (d, (d + 3) % 10) for d in range(10)]
objects = param("objects", pairs if model.startswith("overlap") else ["digit:%d" % d for d in range(10)])
steady_s = param("steady_s", 60)  # how long the source must hold its power to 1%

home()
wait_steady(window_s = steady_s)
calibrate()
find_axis("forward")
for object in objects:
    scan(object, "forward", "step", model = model)

result = report()
note("%s: %s" % (result.verdict, result.reason))
