"""Migrate the recorded programs, and verify each on a real GPU with this interpreter's torch.

    python benchmarks/verify_on_gpu.py [--device cuda|cpu] [--budget SECONDS] [NAME ...]

`make test-cuda` runs it. Most of fixtures/recorded computes on the CPU even beside a GPU, so the programs that mention
CUDA go first, and with them those of fixtures/programs, which train on it.
Exit status: 0 if each is equivalent or repaired, 1 if one is not or the time ran out, 2 without torch or a GPU.
"""

import argparse
import signal
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from types import FrameType

import click

from torch_migrate.verify.api import Verifier
from torch_migrate.verify.model import Result, Settings, VerifyError
from torch_migrate.verify.text import as_text

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
PASSING = (Result.EQUIVALENT, Result.REPAIRED)
SECONDS_A_RUN = 60  # So that one program that hangs does not take the others' time.
CARD = "import torch; print(f'{torch.cuda.get_device_name()}, CUDA {torch.version.cuda}')"

Results = dict[Path, Result]


class OutOfTime(BaseException):
    """Like Ctrl-C: nothing catches it on the way up, and the verifier kills what it is running."""


def give_up(_: int, __: FrameType | None) -> None:
    raise OutOfTime


def mentions_cuda(program: Path) -> bool:
    return any(b"cuda" in path.read_bytes() for path in program.rglob("*.py"))


def programs_in(group: str, names: list[str]) -> list[Path]:
    folders = [path.parent for path in sorted((FIXTURES / group).glob("*/main.py"))]
    return [folder for folder in folders if not names or any(name in folder.name for name in names)]


def hardware(verifier: Verifier) -> str:
    """Raises VerifyError if a GPU is wanted and there is none."""
    server = verifier.bench.server()
    if verifier.settings.device == "cpu":
        return f"CPU (CUDA not run); {server}"
    if not server.cuda:
        raise VerifyError(f"no GPU: {sys.executable} ({server}) finds no CUDA device")
    asked = subprocess.run([sys.executable, "-c", CARD], capture_output=True, text=True)
    if asked.returncode:
        raise VerifyError(f"the GPU does not answer:\n{asked.stderr}")
    return f"{asked.stdout.strip()}; {server}"


def verify_each(programs: list[Path], settings: Settings, results: Results) -> None:
    """It fills `results` as it goes, since it may be stopped at any point."""
    with Verifier(settings) as verifier:
        print(f"device: {hardware(verifier)}", flush=True)
        for program in programs:
            release = None if (program / "requirements.txt").exists() else (0, 3)
            verdict = verifier.scripts(program / "main.py", None, replace(settings, release=release))
            results[program] = verdict.result
            if verdict.result not in PASSING:
                click.echo(f"\n== {program.name}\n{as_text(verdict)}\n")


def counts(programs: list[Path], results: Results) -> str:
    found = Counter(results.get(program) for program in programs)
    parts = [f"{found[result]} {result.value}" for result in (*PASSING, Result.DIFFERS, Result.UNKNOWN)]
    return ", ".join([*parts, f"{found[None]} not reached"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help="only the programs whose name holds one of these")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--budget", type=float, default=350, metavar="SECONDS", help="stop after this long")
    args = parser.parse_args()
    if not 0 < args.budget <= 1e6:
        parser.error("--budget must be above 0, and at most a million")
    recorded, longer = (programs_in(group, args.names) for group in ("recorded", "programs"))
    for_gpu = list(filter(mentions_cuda, recorded + longer))
    others = [program for program in recorded if program not in for_gpu]
    if not (programs := for_gpu + others):
        parser.error("no program has such a name")

    results: Results = {}
    started = time.monotonic()
    signal.signal(signal.SIGALRM, give_up)
    try:
        signal.setitimer(signal.ITIMER_REAL, args.budget)
        verify_each(programs, Settings(device=args.device, timeout=SECONDS_A_RUN), results)
    except OutOfTime:
        print(f"stopped: the budget of {args.budget:g} s is spent")
    except VerifyError as error:
        print(error, file=sys.stderr)
        return 2
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    print(f"programs that mention CUDA ({len(for_gpu)}): {counts(for_gpu, results)}")
    print(f"other programs ({len(others)}): {counts(others, results)}")
    print(f"time: {time.monotonic() - started:.0f} s")
    return 0 if all(results.get(program) in PASSING for program in programs) else 1


if __name__ == "__main__":
    sys.exit(main())
