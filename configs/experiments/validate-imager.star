# Validates a printed unidirectional imager, from a cold bench to the report:
# each object in both directions, as in Fig. 7 of Li et al. (2023).
objects = param("objects", ["digit:%d" % d for d in range(10)])
mode = param("mode", "fastest")  # fly where the bench can, otherwise step
steady_s = param("steady_s", 60)  # how long the source must hold its power to 1%

home()
wait_steady(window_s = steady_s)
calibrate()
for direction in ["forward", "backward"]:
    axis = find_axis(direction)
    note("The %s axis is known to %s mm." % (direction, round(axis.uncertainty_mm, 3)))

# An object's two directions are taken back to back, so that little can drift between them.
for object in objects:
    for direction in ["forward", "backward"]:
        scan(object, direction, mode)

result = report()
note("%s: %s" % (result.verdict, result.reason))
