"""Reads the served twin's SR860, as thzlab has left it, through PyMeasure's driver, and prints what it got as JSON."""

import json
import sys

from pymeasure.adapters import SerialAdapter
from pymeasure.instruments.srs import SR860


def main(port: str) -> None:
    lockin = SR860(SerialAdapter(port, baudrate=115200, timeout=1, read_termination="\n", write_termination="\n"))
    result = {
        "id": lockin.id,
        "seconds": lockin.time_constant,
        "slope": lockin.filter_slope,
        "words": [lockin.reference_source, lockin.reference_triggermode, lockin.input_coupling, lockin.input_range, lockin.filer_synchronous],
        "volts": [lockin.magnitude, abs(complex(lockin.x, lockin.y)), abs(complex(*lockin.snap("X", "Y")))],
        "aux": lockin.aux_in_1,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main(sys.argv[1])
