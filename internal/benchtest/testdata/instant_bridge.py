"""The shipped bridge round instruments that take no time, so that only its own is left."""

from typing import Any

import bridge


class Instant(bridge.Instruments):
    def __init__(self) -> None:
        self.at_mm = {"x": 0.0, "y": 0.0}

    def identify(self) -> str:
        return "instant"

    def read(self) -> dict[str, Any]:
        return {"volts": 0.004}

    def home(self, axis: str) -> None:
        self.at_mm[axis] = 0.0

    def move(self, axis: str, to_mm: float, speed_mm_s: float) -> None:
        self.at_mm[axis] = to_mm

    def status(self, axis: str) -> tuple[float, bool]:
        return self.at_mm[axis], False

    def halt(self, axis: str) -> None:
        pass


if __name__ == "__main__":
    bridge.serve(Instant(), 0)
