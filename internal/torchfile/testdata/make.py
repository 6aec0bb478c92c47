"""Writes the .pt files beside it. They were made with PyTorch 2.13."""

import argparse
import os

import torch
from torch import nn

# The layers that the tests of design import expect: two phases of 4 x 4.
PHASES: torch.Tensor = (torch.arange(32.0).reshape(2, 4, 4) * 7 % 32) / 32 * 2 * torch.pi


class Layer(nn.Module):
    def __init__(self, phase: torch.Tensor) -> None:
        super().__init__()
        self.phase = nn.Parameter(phase.clone())
        self.register_buffer("transfer", torch.ones(4, 4, dtype=torch.complex64))

    def forward(self, field: torch.Tensor) -> torch.Tensor:
        return field * self.phase


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(*map(Layer, PHASES))

    def forward(self, field: torch.Tensor) -> torch.Tensor:
        return self.layers(field)


class MakesAFolder:
    def __reduce__(self) -> tuple[object, tuple[str]]:
        return os.mkdir, ("ran",)


network = Network()
optimizer = torch.optim.Adam(network.parameters(), lr=0)
network(torch.ones(4, 4)).sum().backward()
optimizer.step()
checkpoint = {
    "epoch": 3,
    "args": argparse.Namespace(rate=0.1),
    "model": network.state_dict(),
    "optimizer": optimizer.state_dict(),
    "code": MakesAFolder(),
}
torch.save(checkpoint, "checkpoint.pt")
torch.save(checkpoint, "legacy.pt", _use_new_zipfile_serialization=False)
torch.save(checkpoint, "protocol5.pt", pickle_protocol=5)
torch.save(network, "module.pt")

m = torch.arange(6).reshape(2, 3)
z = torch.complex(m.double(), 2.0 * m.double())
names = "float64 float32 float16 bfloat16 int64 int32 int16 int8 uint8".split()
torch.save(
    {name: m.to(getattr(torch, name)) for name in names}
    | {"transposed": m.T.contiguous().T, "sliced": (torch.arange(14) // 2 - 1)[2::2].reshape(2, 3), "list": [m]}
    | {"complex128": z, "complex64": z.to(torch.complex64), "complex conjugate": z.conj().resolve_conj().conj()},
    "types.pt",
)
