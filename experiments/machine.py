"""Where a figure was measured."""

import shutil
import subprocess
import sys
from pathlib import Path

import torch

from graphner.nn import hardware


def describe(device: torch.device, precision: str = "auto") -> dict[str, object]:
    return {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else _cpu_name(),
        "threads": torch.get_num_threads(),
        "precision": hardware.choose_precision(precision, device),
        "torch": str(torch.__version__),
    }


def _cpu_name() -> str:
    return f"{torch.cpu.get_capabilities()['cpu_name']}, {torch.backends.cpu.get_cpu_capability()}"


def commit() -> str | None:
    """With "-dirty" if tracked files have changed, and None without git or outside a clone."""
    if not shutil.which("git"):
        return None
    command = ["git", "describe", "--always", "--dirty"]
    return (
        subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True).stdout.strip()
        or None
    )


def gigabytes(ru_maxrss: int) -> float:
    return round(ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, 2)
