#!/usr/bin/env python3
"""Measures how long the explorer makes a user wait, from outside, in a pseudo-terminal.

    scripts/explorer_latency.py target/release/lalian TABLE --key 107409190 --search 订单取消 --filter 'versions>=3'

The table must take a second or so to read, or no list is ever seen to grow.
Output is only stamped with its time while the explorer runs, and is parsed afterwards, so parsing is not measured.
"""

import argparse
import fcntl
import os
import pty
import re
import select
import signal
import struct
import termios
import time

import pyte

COLUMNS, ROWS = 160, 48
# The title of a list that has rows.
LISTED = r"╭ (first rows|[1-9][\d,]* (of [\d,]+ )?[a-z]+( so far)? ─)"
GROWING = r"╭ [1-9][\d,]* \w+ so far"
WHOLE = r"╭ [\d,]+ (of [\d,]+ )?\w+ ─+╮╭"


def ends_frame(chunk: bytes) -> bool:
    """Every frame ends by hiding the cursor, or by showing and placing it."""
    return b"\x1b[?25" in chunk[-20:]


class Explorer:
    def __init__(self, command: list[str]) -> None:
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.unparsed: list[tuple[float, bytes]] = []
        self.stream = pyte.ByteStream(self.screen)
        self.sent = time.perf_counter()
        self.child, self.terminal = pty.fork()
        if self.child == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
            os.execv(command[0], command)

    def send(self, keys: str) -> None:
        self.sent = time.perf_counter()
        os.write(self.terminal, keys.encode())

    def text(self) -> str:
        return "\n".join("".join(self.screen.buffer[y][x].data for x in range(COLUMNS)) for y in range(ROWS))

    def listen(self, seconds: float) -> list[tuple[float, bytes]]:
        """What arrives in that time, with when it did."""
        chunks, end = [], time.perf_counter() + seconds
        while select.select([self.terminal], [], [], max(0.0, end - time.perf_counter()))[0]:
            chunk = os.read(self.terminal, 1 << 16)
            chunks.append((time.perf_counter(), chunk))
            if time.perf_counter() > end:
                break
        return chunks

    def until(self, pattern: str, step: float = 0.4) -> float:
        """The milliseconds from the last keys until the screen matched."""
        while time.perf_counter() - self.sent < 60:
            found, chunks, self.unparsed = None, self.unparsed + self.listen(step), []
            for arrived, chunk in chunks:
                self.stream.feed(chunk)
                if found is None and ends_frame(chunk) and re.search(pattern, self.text(), re.DOTALL):
                    found = (arrived - self.sent) * 1000
            if found is not None:
                return found
        raise TimeoutError(f"{pattern}\n{self.text()}")

    def key_latencies(self, count: int) -> list[float]:
        """Of moving down and up, each until the frame with the pointer in its new row."""
        latencies: list[float] = []
        for index in range(count):
            seen = b""
            self.send("jk"[index % 2])
            while select.select([self.terminal], [], [], 5)[0]:
                chunk = os.read(self.terminal, 1 << 16)
                self.unparsed.append((time.perf_counter(), chunk))
                seen += chunk
                if ends_frame(chunk) and "▶".encode() in seen:
                    break
            latencies.append((time.perf_counter() - self.sent) * 1000)
            self.unparsed += self.listen(0.015)
        return sorted(latencies)


def report(name: str, milliseconds: float) -> None:
    print(f"{name:40} {milliseconds:8.1f} ms", flush=True)


def measure(explorer: Explorer, key: str, search: str, condition: str) -> None:
    started = explorer.sent
    report("first rows", explorer.until(LISTED))
    latencies = explorer.key_latencies(200)
    report("key to frame while loading, median", latencies[100])
    report("key to frame while loading, 99%", latencies[197])
    explorer.sent = started
    report("loaded and checked", explorer.until(r"Problems (✓|\()"))
    explorer.send("2")
    explorer.until(r"╭ [\d,]+ days")
    explorer.send("j")
    explorer.until("before", 2)
    for _ in range(3):
        shown = re.findall(r"╭ ([\d-]+) · ", explorer.text())[0]
        explorer.send("\x1b[6~")
        report("a day's details, whole", explorer.until(rf"╭ (?!{shown})[\d-]+ · .*╭ [1-9][\d,]* \w+ ─", 2))
    for name, opening, text, pattern in [
        ("exact key", "1/", key, rf"▶.{re.escape(key)} "),
        ("first search results", "/", search, GROWING),
        ("first filter results", "&", condition, GROWING),
    ]:
        explorer.send(opening)
        explorer.until(r"\n [/&] +$")
        explorer.send(f"\x1b[200~{text}\x1b[201~")
        report(name, explorer.until(pattern))
        report(f"{name}, to the end", explorer.until(WHOLE))
        explorer.send("\x1b")
        explorer.until(f"{WHOLE}.*q quit", 1)
    for name, keys, pattern in [("frequencies", "F", "type to narrow"), ("flows", "w", "Time in each")]:
        explorer.send(keys)
        report(name, explorer.until(pattern))
        explorer.send("\x1b")
        explorer.until("q quit")
    explorer.send("ls")
    report("sort", explorer.until(rf"{WHOLE}[^\n]*\n│ ↑"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("lalian")
    parser.add_argument("table")
    for name in ("--key", "--search", "--filter"):
        parser.add_argument(name, required=True)
    arguments = parser.parse_args()
    explorer = Explorer([arguments.lalian, arguments.table, "--theme", "dark"])
    try:
        measure(explorer, arguments.key, arguments.search, arguments.filter)
    finally:
        os.kill(explorer.child, signal.SIGKILL)
        os.waitpid(explorer.child, 0)


if __name__ == "__main__":
    main()
