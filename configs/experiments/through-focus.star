# Scans a small raster at several distances along the beam, and gives the y-z section, the waist and its place.
# Without a z stage, you are asked to move the probe for each plane.
model = param("model", "")  # the lens; without one, the open beam is scanned
object = param("object", "none" if model else "open-beam")
from_z_mm = param("from_z_mm", -10.0)  # from the design's output plane; positive is further from the source
to_z_mm = param("to_z_mm", 10.0)
planes = param("planes", 11)
width_mm = param("width_mm", 8.0)
step_mm = param("step_mm", 0.4)
x_mm = param("x_mm", 0.0)  # the centre of the raster
y_mm = param("y_mm", 0.0)
mode = param("mode", "fastest")

if type(planes) != "int" or planes < 3 or from_z_mm == to_z_mm:
    fail("a focus takes a whole number of planes, at least 3, between two different distances")
distances = sorted([round(from_z_mm + (to_z_mm - from_z_mm) * i / (planes - 1), 3) for i in range(planes)])
if object != "open-beam":
    simulate(object, model = model, width_mm = width_mm, step_mm = step_mm, z_mm = distances[0])  # to refuse a mistake before anything moves

if param("calibrate", True):  # False uses the lab's latest calibration
    calibrate()
for z in distances:
    scan(object, mode = mode, model = model, width_mm = width_mm, step_mm = step_mm, x_mm = x_mm, y_mm = y_mm, z_mm = z)

def describe(subject, beam):
    f = beam.focus
    if not f:
        note("%s shows no focus, as %s." % (subject, beam.problem))
        return
    note("%s has its focus at z = %s mm, x = %s mm and y = %s mm." % (subject, round(f.z_mm, 2), round(f.x_mm, 2), round(f.y_mm, 2)))
    note("Its waist, the radius at 1/e² of the power, is %s mm in x and %s mm in y." % (round(f.waist_x_mm, 2), round(f.waist_y_mm, 2)))

beam = focus("section")
describe("The measured beam", beam)
radii, peaks = [beam.radius_x_mm, beam.radius_y_mm], [beam.peak]
if beam.simulation:
    describe("The simulation", beam.simulation)
    radii += [beam.simulation.radius_x_mm, beam.simulation.radius_y_mm]
    peaks += [beam.simulation.peak]
plot("radius", beam.z_mm, radii, "z (mm)", "1/e² radius through the probe (mm)", ["x", "y", "x in the simulation", "y in the simulation"][:len(radii)])
plot("peak", beam.z_mm, peaks, "z (mm)", "peak power", ["measured", "simulation"][:len(peaks)])
export(name = "planes.npz")
