# Scans the bare beam, and gives its centre, its width and a profile along each axis.
width_mm = param("width_mm", 40.0)
step_mm = param("step_mm", 1.0)
mode = param("mode", "fastest")

if param("calibrate", True):  # False uses the lab's latest calibration
    calibrate()
image = scan("open-beam", mode = mode, width_mm = width_mm, step_mm = step_mm)

beam = measure(image)
note("The beam's centre is at x = %s mm, y = %s mm." % (round(beam.x_mm, 2), round(beam.y_mm, 2)))
edge = max(beam.profile_x[0], beam.profile_x[-1], beam.profile_y[0], beam.profile_y[-1])
if edge > 0.02 * max(beam.profile_x + beam.profile_y):
    note("The beam reaches past the raster, so it has no width here and its centre is doubtful; raise width_mm.")
else:
    note("Its second-moment diameter is %s mm in x and %s mm in y." % (round(beam.width_x_mm, 1), round(beam.width_y_mm, 1)))
plot("profile-x", beam.axis_x_mm, beam.profile_x, "x (mm)", "mean power (fraction of the calibration's)")
plot("profile-y", beam.axis_y_mm, beam.profile_y, "y (mm)", "mean power (fraction of the calibration's)")
export(image, "beam.npz")
