"""Sends 5 GB through `mixcode | mixcode -d`, and reports each command's peak memory on the way.

    python benchmarks/long_pipe.py [--gigabytes N] [FLAG ...]

The stream is mostly runs and noise, which pass quickly, and no two of its megabytes are alike.
It needs Linux, for /proc.
"""

import argparse
import random
import re
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from subprocess import PIPE, Popen
from typing import IO

COMMAND = str(Path(sys.executable).with_name("mixcode"))
CHUNK = 10**6


def chunks(count: int) -> Iterator[bytes]:
    for number in range(count):
        noise = random.Random(number).randbytes(CHUNK if number // 50 % 5 == 4 else 8)
        yield noise.ljust(CHUNK, bytes([number % 251]))


def feed(pipe: IO[bytes], count: int) -> None:
    with pipe:
        pipe.writelines(chunks(count))


def peak_megabytes(process: Popen[bytes]) -> int:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) * 1024 // 10**6 if found else 0


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--gigabytes", type=float, default=5)
    options, flags = parser.parse_known_args()
    count, began = round(options.gigabytes * 1000), time.monotonic()
    there = Popen([COMMAND, "-v", *flags], stdin=PIPE, stdout=PIPE)
    back = Popen([COMMAND, "-d"], stdin=there.stdout, stdout=PIPE)
    assert there.stdin and there.stdout and back.stdout
    there.stdout.close()
    threading.Thread(target=feed, args=(there.stdin, count), daemon=True).start()
    for number, chunk in enumerate(chunks(count)):
        if back.stdout.read(CHUNK) != chunk:
            raise SystemExit(f"megabyte {number} differs")
        if number % 1000 == 500:
            peaks = f"{peak_megabytes(there)} and {peak_megabytes(back)} MB"
            print(f"after {number / 1000} GB the peaks are {peaks}", flush=True)
    if back.stdout.read(1) or there.wait() or back.wait():
        raise SystemExit("the stream did not end well")
    print(f"{count * CHUNK:,} bytes came back in {time.monotonic() - began:.0f} s")


if __name__ == "__main__":
    main()
