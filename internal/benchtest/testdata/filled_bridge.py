"""The shipped bridge as a user would fill it in: its PyMeasure example as it stands, and stages that are a served twin's."""

import json
import sys
from typing import Any

import bridge
import serial


class Filled(bridge.Instruments):
    def __init__(self, address: str, stages_pty: str) -> None:
        super().__init__(address)
        self.stages = serial.Serial(stages_pty, timeout=1)

    def identify(self) -> str:
        self.stages.reset_input_buffer()
        return super().identify()

    def ask(self, **request: Any) -> dict[str, Any]:
        self.stages.write(json.dumps(request).encode() + b"\n")
        return json.loads(self.stages.readline())

    def home(self, axis: str) -> None:
        self.ask(call="home", axis=axis)

    def move(self, axis: str, to_mm: float, speed_mm_s: float) -> None:
        self.ask(call="move", axis=axis, to_mm=to_mm, speed_mm_s=speed_mm_s)

    def status(self, axis: str) -> tuple[float, bool]:
        reply = self.ask(call="status", axis=axis)
        return reply["position_mm"], reply["moving"]

    def halt(self, axis: str) -> None:
        self.ask(call="halt", axis=axis)


if __name__ == "__main__":
    bridge.serve(Filled(sys.argv[1], sys.argv[2]), 0)
