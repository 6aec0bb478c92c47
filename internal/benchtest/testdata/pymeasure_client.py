"""Reads the served twin's lock-in through PyMeasure's SR830 driver, and prints what it got as JSON."""

import json
import struct
import sys
import time

from pymeasure.adapters import SerialAdapter
from pymeasure.instruments.srs import SR830


def main(port: str) -> None:
    adapter = SerialAdapter(port, baudrate=19200, timeout=1, read_termination="\r", write_termination="\r")
    lockin = SR830(adapter)
    lockin.write("OUTX 0")
    lockin.reference_source = "External"
    lockin.time_constant = 0.01
    lockin.filter_slope = 24
    lockin.channel1 = "R"
    lockin.sample_frequency = 64
    time.sleep(0.5)
    lockin.reset_buffer()
    lockin.start_scan()
    while lockin.buffer_count < 10:
        time.sleep(0.05)
    lockin.pause_buffer()
    # Not get_buffer, which PyMeasure 0.15 cannot run with NumPy 2.
    lockin.write("TRCB?1,0,10")
    stored = struct.unpack("<10f", lockin.read_bytes(40))
    result = {
        "id": lockin.id,
        "seconds": lockin.time_constant,
        "magnitude": lockin.magnitude,
        "xy": lockin.xy,
        "aux": lockin.aux_in_1,
        "buffer": stored,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main(sys.argv[1])
