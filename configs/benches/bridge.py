"""A bridge between thzlab and your own instruments.

Fill in the class Instruments, start this file with Python 3.9 or later, and check it with

    thzlab doctor --bench bridge.toml

Delete the stage methods if thzlab drives your stages itself, or read if it drives your lock-in.
thzlab checks every move against its limits first, and recovers when a method raises an exception.
"""

import argparse
import json
import socketserver
import threading
import traceback
from typing import Any


class Instruments:
    """Your stages and your detector. An axis is "x", "y" or, if bridge.toml has one, "z". Positions are mm."""

    def __init__(self, address: str) -> None:
        # The example is an SR830 through PyMeasure. Its filter must be the one that bridge.toml states.
        from pymeasure.adapters import SerialAdapter
        from pymeasure.instruments.srs import SR830

        self.lockin = SR830(SerialAdapter(address, baudrate=19200, timeout=1, read_termination="\r", write_termination="\r"))
        self.lockin.write("OUTX 0")
        self.lockin.reference_source = "External"
        self.lockin.time_constant = 0.003
        self.lockin.filter_slope = 24

    def identify(self) -> str:
        """Any text that stays the same for these instruments. Calibrations and runs are tied to it."""
        return str(self.lockin.id)

    def read(self) -> dict[str, Any]:
        """One reading, at once. Only "volts" is required; the others are "phase_deg", "overload" and "monitor_v"."""
        volts, phase_deg = self.lockin.snap("R", "THETA")
        overload = int(self.lockin.ask("LIAS?")) & 0b111 != 0
        return {"volts": float(volts), "phase_deg": float(phase_deg), "overload": overload}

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
