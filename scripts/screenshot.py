#!/usr/bin/env python3
"""Runs a command in a pseudo-terminal, presses keys, and renders the screen to a PNG.

    scripts/screenshot.py assets/explorer.png --size 132x34 --keys Down Enter -- lalian lalian-demo

It needs the packages in requirements.txt, and fontconfig with DejaVu Sans Mono, Noto Sans CJK and Noto Color Emoji.
"""

import argparse
import fcntl
import functools
import os
import pty
import select
import signal
import struct
import subprocess
import sys
import termios
import unicodedata
from pathlib import Path

import pyte
from PIL import Image, ImageDraw, ImageFont
from pyte.screens import Char

WIDTH, HEIGHT, MARGIN, FONT_SIZE = 12, 26, 18, 20
# Text and ground, and the reply to the question of what they are.
THEMES = {"dark": ("d8dee9", "15171c"), "light": ("24292f", "ffffff")}
NAMED_KEYS = {
    "Enter": "\r",
    "Esc": "\x1b",
    "Tab": "\t",
    "Space": " ",
    "Up": "\x1b[A",
    "Down": "\x1b[B",
    "Right": "\x1b[C",
    "Left": "\x1b[D",
    "PgDn": "\x1b[6~",
}
# A terminal fills the whole cell with these, which no font does. Each is left, top, right and bottom, in eighths.
BLOCKS: dict[str, tuple[float, float, float, float]] = {
    **{block: (0, 7 - index, 8, 8) for index, block in enumerate("▁▂▃▄▅▆▇█")},
    **{block: (0, 0, index + 1, 8) for index, block in enumerate("▏▎▍▌▋▊▉")},
    "━": (0, 3.4, 8, 4.7),
    "─": (0, 4, 8, 4.4),
    "│": (4, 0, 4.7, 8),
    "┃": (3, 0, 6, 8),
}
# Which way each corner opens.
CORNERS = {"╭": (1, 1), "╮": (-1, 1), "╰": (1, -1), "╯": (-1, -1)}


def capture(command: list[str], columns: int, rows: int, keys: list[str], theme: str) -> pyte.Screen:
    screen = pyte.Screen(columns, rows)
    stream = pyte.ByteStream(screen)
    child, terminal = pty.fork()
    if child == 0:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        os.execvpe(command[0], command, {**os.environ, "TERM": "xterm-256color"})

    def read_until_quiet(first_wait: float) -> None:
        while select.select([terminal], [], [], first_wait)[0]:
            output, first_wait = os.read(terminal, 1 << 16), 0.35
            if b"\x1b]11;?" in output:
                for code, colour in zip((10, 11), THEMES[theme]):
                    os.write(terminal, f"\x1b]{code};rgb:{colour[:2]}/{colour[2:4]}/{colour[4:]}\x07".encode())
                os.write(terminal, b"\x1b[?62c")
            stream.feed(output)

    try:
        for _ in range(20):
            read_until_quiet(0 if screen.buffer[1][0].data.strip() else 1)
        for key in keys:
            os.write(terminal, NAMED_KEYS.get(key, key).encode())
            read_until_quiet(0.35)
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    return screen


@functools.cache
def font(pattern: str, size: int = FONT_SIZE) -> ImageFont.FreeTypeFont:
    found = subprocess.check_output(["fc-match", "--format=%{index} %{file}", pattern], text=True)
    index, path = found.split(" ", 1)
    return ImageFont.truetype(path, size, index=int(index))


def draw_character(image: Image.Image, x: int, y: int, cell: Char, ink: str) -> None:
    draw, first = ImageDraw.Draw(image), cell.data[0]
    style = ":bold" * cell.bold + ":oblique" * cell.italics
    if first in BLOCKS:
        left, top, right, bottom = (round(n * size / 8) for n, size in zip(BLOCKS[first], (WIDTH, HEIGHT) * 2))
        draw.rectangle((x + left, y + top, x + right - 1, y + bottom - 1), fill=ink)
    elif first in CORNERS:
        (across, down), x, y, radius = CORNERS[first], x + WIDTH // 2, y + HEIGHT // 2, WIDTH // 2
        curve = [(radius, 0), (4, 0), (2, 1), (1, 2), (0, 4), (0, HEIGHT // 2)]
        draw.line([(x + across * right, y + down * below) for right, below in curve], fill=ink)
    elif unicodedata.east_asian_width(first) not in "WF":
        face = font(
            f"DejaVu Sans Mono{style}:charset={ord(first):x}" if ord(first) > 127 else f"DejaVu Sans Mono{style}"
        )
        draw.text((x, y + 20), cell.data, font=face, fill=ink, anchor="ls")
    elif unicodedata.category(first) == "So":
        # The emoji font has pictures of one size only.
        picture = Image.new("RGBA", (136, 128))
        ImageDraw.Draw(picture).text((0, 0), cell.data, font=font("Noto Color Emoji", 109), embedded_color=True)
        picture = picture.resize((2 * WIDTH - 1, 2 * WIDTH - 2), Image.Resampling.LANCZOS)
        image.paste(picture, (x, y + 2), picture)
    else:
        face = font("Noto Sans CJK SC" + ":bold" * cell.bold, FONT_SIZE + 1)
        draw.text((x + WIDTH, y + 21), cell.data, font=face, fill=ink, anchor="ms")


def render(screen: pyte.Screen, theme: str) -> Image.Image:
    text, ground = THEMES[theme]
    size = (screen.columns * WIDTH + 2 * MARGIN, screen.lines * HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, f"#{ground}")
    draw, characters = ImageDraw.Draw(image), []
    for row in range(screen.lines):
        for column in range(screen.columns):
            cell, x, y = screen.buffer[row][column], MARGIN + column * WIDTH, MARGIN + row * HEIGHT
            colours = (text if cell.fg == "default" else cell.fg, ground if cell.bg == "default" else cell.bg)
            ink, behind = (f"#{colour}" for colour in (colours[::-1] if cell.reverse else colours))
            draw.rectangle((x, y, x + WIDTH - 1, y + HEIGHT - 1), fill=behind)
            if cell.underscore:
                draw.line((x, y + HEIGHT - 2, x + WIDTH - 1, y + HEIGHT - 2), fill=ink)
            if cell.data.strip():
                characters.append((x, y, cell, ink))
    for character in characters:
        draw_character(image, *character)
    return image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--size", default="120x36", help="columns x rows")
    parser.add_argument("--keys", nargs="*", default=[], help=f"text to type, or one of {', '.join(NAMED_KEYS)}")
    parser.add_argument("--theme", choices=THEMES, default="dark", help="the terminal's own colours")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments, command = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    if not command:
        parser.error("give the command after --")
    columns, rows = map(int, arguments.size.split("x"))
    screen = capture(command, columns, rows, arguments.keys, arguments.theme)
    render(screen, arguments.theme).save(arguments.picture, optimize=True)


if __name__ == "__main__":
    main()
