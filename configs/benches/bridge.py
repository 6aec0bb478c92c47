"""A bridge between thzlab and your own instruments.

Fill in the class Instruments, start this file with Python 3.9 or later, and check it with

    thzlab doctor --bench bridge.toml

Delete the stage methods if thzlab drives your stages itself, or read if it drives your lock-in.
thzlab checks every move against its limits first, and recovers when a method raises an exception.
"""

import argparse
import json
import math
import socketserver
import threading
import time
import traceback
from typing import Any


class Instruments:
    """Your stages and your detector. An axis is "x", "y" or, if bridge.toml has one, "z". Positions are mm."""

    def __init__(self, address: str) -> None:
        # The example is an SR830 through PyMeasure.
        from pymeasure.adapters import SerialAdapter
        from pymeasure.instruments.srs import SR830

        self.lockin = SR830(SerialAdapter(address, baudrate=19200, timeout=1, read_termination="\r", write_termination="\r"))

    def identify(self) -> str:
        """Set the instruments up, and return any text that stays the same for them. Calibrations and runs are tied to it.

        thzlab calls this first, and again after each fault, when an instrument may have been switched off and on.
        """
        self.lockin.adapter.connection.reset_input_buffer()  # a reply that came too late
        self.lockin.write("OUTX 0")
        self.lockin.reference_source = "External"
        self.lockin.time_constant = 0.003  # the filter must be the one that bridge.toml states
        self.lockin.filter_slope = 24
        self.range_v = self.lockin.sensitivity = 1.0
        self.lockin.clear()  # forgets the faults so far
        identity = str(self.lockin.id)
        if identity != str(self.lockin.id):
            raise OSError("the lock-in's replies are garbled")
        return identity

    def read(self) -> dict[str, Any]:
        """One reading. Only "volts" is required; the others are "phase_deg", "overload" and "monitor_v".

        Raise an exception whenever the reading may be wrong, as thzlab cannot tell.
        """
        for _ in range(20):  # backward images are dim, and a range that is too wide would round them to zero
            volts, phase_deg, overload = self.sample()
            wanted_v = min(max(8 * self.range_v if overload else 4 * volts, self.range_v / 1000, 1e-6), 1.0)
            if self.range_v < 20 * wanted_v and not (overload and self.range_v < 1.0):
                break
            self.lockin.sensitivity = wanted_v
            self.range_v = self.lockin.sensitivity
            time.sleep(0.03)  # ten time constants
            self.lockin.ask("LIAS?")  # clears the overload
        return {"volts": volts, "phase_deg": phase_deg, "overload": overload}

    def sample(self) -> tuple[float, float, bool]:
        x, y, volts, phase_deg = self.lockin.snap("X", "Y", "R", "THETA")
        status = int(self.lockin.ask("LIAS?"))
        if int(self.lockin.ask("*ESR?")) != 0:
            raise OSError("the lock-in has been switched off, or its front panel has been used")
        if status & 0b1000:
            raise OSError("the lock-in's reference is unlocked")
        if not math.isclose(math.hypot(x, y), volts, rel_tol=0.1, abs_tol=self.range_v / 1000):
            raise OSError("the lock-in's reply is garbled")
        return float(volts), float(phase_deg), status & 0b111 != 0

    def home(self, axis: str) -> None:
        """Send the stage to its reference. Return at once if you can, so that thzlab can halt it."""
        raise NotImplementedError("fill in Instruments.home")

    def move(self, axis: str, to_mm: float, speed_mm_s: float) -> None:
        """Send the stage to a position. Return at once if you can, so that thzlab can halt it."""
        raise NotImplementedError("fill in Instruments.move")

    def status(self, axis: str) -> tuple[float, bool]:
        """The position that the controller reports, and whether the stage is moving or homing."""
        raise NotImplementedError("fill in Instruments.status")

    def halt(self, axis: str) -> None:
        """Stop the stage. It may be at rest already."""
        raise NotImplementedError("fill in Instruments.halt")


# Nothing below needs to change.


def answer(instruments: Instruments, request: dict[str, Any]) -> dict[str, Any]:
    call = request["call"]
    if call == "identify":
        return {"identity": instruments.identify()}
    if call == "read":
        return instruments.read()
    if call == "status":
        position_mm, moving = instruments.status(request["axis"])
        return {"position_mm": float(position_mm), "moving": bool(moving)}
    if call == "move":
        instruments.move(request["axis"], request["to_mm"], request["speed_mm_s"])
    elif call == "home":
        instruments.home(request["axis"])
    elif call == "halt":
        instruments.halt(request["axis"])
    else:
        raise ValueError(f"there is no call {call!r}")
    return {}


def serve(instruments: Instruments, port: int) -> None:
    """Answer on this computer only, as the port has no password. thzlab connects anew after each fault."""
    one_at_a_time = threading.Lock()

    class Handler(socketserver.StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self) -> None:
            for line in self.rfile:
                try:
                    request = json.loads(line)
                except ValueError:
                    return  # not thzlab, but a web page or another program
                try:
                    with one_at_a_time:
                        reply = json.dumps(answer(instruments, request), allow_nan=False)
                except Exception as error:
                    traceback.print_exc()
                    reply = json.dumps({"error": f"{type(error).__name__}: {error}"[:1000]})
                self.wfile.write(reply.encode() + b"\n")

    class Server(socketserver.ThreadingTCPServer):
        allow_reuse_address = True
        daemon_threads = True

    with Server(("127.0.0.1", port), Handler) as server:
        print(f"tcp://127.0.0.1:{server.server_address[1]}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="A bridge between thzlab and your own instruments.")
    parser.add_argument("address", help="where the instrument is, such as COM4")
    parser.add_argument("--port", type=int, default=7800, help="the port in bridge.toml")
    arguments = parser.parse_args()
    serve(Instruments(arguments.address), arguments.port)
