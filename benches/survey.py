#!/usr/bin/env python3
"""Time lalian where no peer has the same job: other shapes and formats, every command, tight memory, an old table.

Each section prints ratios to a baseline from the same run.
"""

import argparse
import datetime
import os
import random
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import workload
from workload import DAY_1, DAY_2

COLUMNS = "order_id,create_date,modify_date,status"


@dataclass(frozen=True)
class Variant:
    """A table that differs from the race's in one way."""

    key: str = workload.SHAPES["orders"].key
    columns: str = COLUMNS
    key_columns: str = "order_id"
    layout: str = "active-expire"
    is_csv: bool = False


BASE = Variant()
VARIANTS = {
    "baseline": BASE,
    "long common prefix": replace(BASE, key="'tenant/eu-west/shop-0001/order-' || (100000000 + i)"),
    "composite": replace(
        BASE,
        key="['eu', 'us', 'cn'][(1 + i % 3)::INT], (100000000 + i // 3)::VARCHAR",
        columns=f"region,{COLUMNS}",
        key_columns="region,order_id",
    ),
    "Chinese": replace(BASE, key="'订单' || chr((20000 + i % 5000)::INT) || chr((20000 + i // 5000)::INT)"),
    "UUID": replace(BASE, key=workload.SHAPES["wide"].key),
    "typed columns": replace(BASE, columns="order_id:bigint,create_date:date,modify_date:date,status"),
    "CSV with a header": replace(BASE, is_csv=True),
    "flat layout": replace(BASE, layout="flat"),
}

FORMATS = ("textfile", "orc", "parquet")
DDL = """CREATE TABLE orders (
  order_id bigint, create_date date, modify_date date, status string, start_date string, change_code string
) PARTITIONED BY (dp string, end_date string) ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' STORED AS {}"""


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())


def evict(*paths: Path) -> None:
    """Take the files below these paths out of the page cache."""
    os.sync()
    for file in (file for path in paths for file in path.rglob("*") if file.is_file()):
        with file.open("rb") as opened:
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@dataclass(frozen=True)
class Cost:
    seconds: float
    user_seconds: float

    def against(self, other: "Cost") -> str:
        in_user_code = self.user_seconds / max(other.user_seconds, 0.001)
        return f"{self.seconds / other.seconds:4.1f}x (outside the kernel {in_user_code:4.1f}x) of {other.seconds:.2f} s"


def cost_of(run_children: Callable[[], object]) -> Cost:
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    run_children()
    return Cost(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before)


def read_plainly(table: Path) -> None:
    """Read every file once, on all cores."""
    files, cores = [file for file in table.rglob("*") if file.is_file()], os.cpu_count() or 1
    shares = [files[core::cores] for core in range(min(cores, len(files)))]
    for reader in [subprocess.Popen(["cat", *share], stdout=subprocess.DEVNULL) for share in shares]:
        reader.wait()


class Survey:
    def __init__(self, folder: Path, binary: str, keys: int, runs: int) -> None:
        self.folder, self.binary, self.keys, self.runs = folder, binary, keys, runs

    def lalian(self, *args: object, limit: tuple[int, int] | None = None, ok: tuple[int, ...] = (0,)) -> float:
        """Run lalian, under one resource limit if given, and return the seconds it took."""
        restrict = (lambda: resource.setrlimit(limit[0], (limit[1], limit[1]))) if limit else None
        command = [self.binary, *map(str, args)]
        with (self.folder / "output").open("wb") as sink:
            start = time.perf_counter()
            done = subprocess.run(command, stdout=sink, stderr=subprocess.PIPE, preexec_fn=restrict, check=False)
            seconds = time.perf_counter() - start
        if done.returncode not in ok:
            raise SystemExit(f"{' '.join(command)}\n{done.stderr.decode()}")
        return seconds

    def fresh(self, name: str, source: Path | None = None) -> Path:
        path = self.folder / name
        shutil.rmtree(path, ignore_errors=True)
        if source:
            shutil.copytree(source, path)
            os.sync()
        return path

    def median(self, once: Callable[[], float]) -> float:
        return statistics.median(once() for _ in range(self.runs))

    def loaded(self, variant: Variant, keys: int) -> tuple[Path, Path]:
        """A table after its first load, and the folder with its extracts."""
        extracts, table = self.fresh("extracts"), self.fresh("loaded")
        workload.extracts(extracts, workload.Shape(variant.key), keys)
        if variant.is_csv:
            for path in extracts.iterdir():
                path.write_bytes(f"{COLUMNS}\n".encode() + path.read_bytes().replace(b"\t", b","))
        self.lalian(
            "init", table, "--key", variant.key_columns, "--columns", variant.columns, "--layout", variant.layout
        )
        self.lalian("merge", table, extracts / "first.tsv", "--date", DAY_1, "--mode", "full")
        return table, extracts

    def merge(self, table: Path, extracts: Path, job: str) -> float:
        mode = "full" if job == "full" else "incremental"
        return self.median(
            lambda: self.lalian(
                "merge", self.fresh("copy", table), extracts / f"{job}.tsv", "--date", DAY_2, "--mode", mode
            )
        )

    def shapes(self) -> None:
        """A merge's time for each byte of table and extract, against the baseline's."""
        baseline: dict[str, float] = {}
        for name, variant in VARIANTS.items():
            table, extracts = self.loaded(variant, self.keys)
            line = f"{name:20}"
            for job in ("full", "scattered"):
                seconds = self.merge(table, extracts, job)
                per_byte = seconds / (size_of(table) + (extracts / f"{job}.tsv").stat().st_size)
                line += f" {job} {seconds:5.2f} s {per_byte / baseline.setdefault(job, per_byte):4.2f}x "
            print(line, flush=True)

    def floor(self) -> None:
        """Merges against a plain, synced copy of the table's files."""
        table, extracts = self.loaded(BASE, self.keys)

        def copy() -> float:
            target = self.fresh("copy")
            os.sync()
            start = time.perf_counter()
            subprocess.run(["cp", "-r", "--reflink=never", table, target], check=True)
            subprocess.run(["sync", "--file-system", target], check=True)
            return time.perf_counter() - start

        floor = self.median(copy)
        print(f"{'copy':20} {floor:6.2f} s")
        for job in ("full", "scattered", "recent"):
            seconds = self.merge(table, extracts, job)
            print(f"{job:20} {seconds:6.2f} s  {seconds / floor:4.2f}x the copy", flush=True)

    def year(self, keys: int) -> Path:
        table = self.fresh("year")
        workload.history(table, keys)
        self.lalian("init", table, "--key", "order_id", "--columns", COLUMNS)
        return table

    def commands_at(self, keys: int) -> dict[str, float]:
        table, times = self.year(keys), {}
        times["compact"] = self.lalian("compact", table)
        for output in ("tsv", "csv", "json", "table", "parquet"):
            times[f"export {output}"] = self.lalian("export", table, "--format", output)
        times["export --all"] = self.lalian("export", table, "--all")
        times["export --where"] = self.lalian("export", table, "--where", "status:订单支付->订单完成 versions>=4")
        times["diff"] = self.lalian("diff", table, "2024-03-01", "2024-09-30", "--format", "tsv")
        times["diff json"] = self.lalian("diff", table, "2024-03-01", "2024-09-30", "--format", "json")
        times["days"] = self.lalian("days", table)
        times["check"] = self.lalian("check", table)
        times["rollback"] = self.lalian("rollback", table, "2024-11-30")
        times["undo"] = self.lalian("undo", table)
        times["redo"] = self.lalian("redo", table)
        for path in list(table.glob("dp=expire/end_date=2024-0[1-2]-*/part-*")):
            shutil.copy(path, path.with_name("000000_0"))
        times["repair"] = self.lalian("repair", table)
        return times

    def commands(self) -> None:
        """Every command at 1,000 keys, at a tenth of the size and at the whole. Linear growth is 10x."""
        small, tenth, whole = (self.commands_at(keys) for keys in (1000, self.keys // 10, self.keys))
        for name, seconds in whole.items():
            print(
                f"{name:20} {small[name] * 1000:5.0f} ms  {tenth[name]:6.2f} s  {seconds:6.2f} s  {seconds / tenth[name]:4.1f}x"
            )

    def stored_as(self, name: str, storage: str) -> Path:
        """An empty table in one of `FORMATS`."""
        table, ddl = self.fresh(name), self.folder / "ddl.sql"
        ddl.write_text(DDL.format(storage))
        self.lalian("init", table, "--key", "order_id", "--ddl", ddl, "--hash", "order_id,modify_date,status")
        return table

    def commands_on(self, storage: str, extracts: Path, history: Path) -> dict[str, float]:
        times = {}
        first = (extracts / "first.tsv", "--date", DAY_1, "--mode", "full")
        times["first load"] = self.median(lambda: self.lalian("merge", self.stored_as("loaded", storage), *first))
        for job in ("full", "scattered", "recent"):
            times[f"{job} merge"] = self.merge(self.folder / "loaded", extracts, job)
        # A compaction writes the table's own format, whatever it reads.
        year = self.stored_as("year", storage)
        shutil.copytree(history, year, dirs_exist_ok=True)
        self.lalian("compact", year)
        times["check"] = self.median(lambda: self.lalian("check", year))
        times["history"] = self.median(lambda: self.lalian("history", year, 100000000 + self.keys // 2))
        times["export"] = self.median(lambda: self.lalian("export", year, "--format", "tsv"))
        print(f"{storage:20} {size_of(year) >> 20:6} MB for a year", flush=True)
        return times

    def formats(self) -> None:
        """Merges and reads of ORC and Parquet tables, against the same tables as text."""
        extracts, history = self.fresh("extracts"), self.fresh("history")
        workload.extracts(extracts, workload.Shape(BASE.key), self.keys)
        workload.history(history, self.keys)
        text, orc, parquet = (self.commands_on(storage, extracts, history) for storage in FORMATS)
        for name, seconds in text.items():
            others = (
                f"{label} {times[name]:6.3f} s {times[name] / seconds:5.1f}x"
                for label, times in (("ORC", orc), ("Parquet", parquet))
            )
            print(f"{name:20} text {seconds:6.3f} s  {'  '.join(others)}")

    def memory(self, megabytes: int) -> None:
        """A full merge, a check and a compaction under `ulimit -d`, against the same with no limit."""
        table, extracts = self.loaded(BASE, self.keys)
        year = self.year(self.keys)
        jobs: dict[str, Callable[[], tuple[object, ...]]] = {
            "full merge": lambda: (
                "merge",
                self.fresh("copy", table),
                extracts / "full.tsv",
                "--date",
                DAY_2,
                "--mode",
                "full",
            ),
            "check": lambda: ("check", year),
            "compact": lambda: ("compact", self.fresh("copy", year)),
        }
        for name, args in jobs.items():
            free, limited = self.lalian(*args()), self.lalian(*args(), limit=(resource.RLIMIT_DATA, megabytes << 20))
            print(f"{name:20} {free:6.2f} s  {limited:6.2f} s in {megabytes} MB  {limited / free:4.2f}x", flush=True)

    def scale_at(self, keys: int, megabytes: int, is_cold: bool = False) -> dict[str, Cost]:
        """Each job runs once and in place, to need the least room."""
        limit, costs = (resource.RLIMIT_DATA, megabytes << 20), {}
        table, extracts = self.loaded(BASE, keys)
        (extracts / "first.tsv").unlink()
        full = (extracts / "full.tsv", "--date", DAY_2, "--mode", "full")
        evict(*[table, extracts] * is_cold)
        costs["full merge"] = cost_of(partial(self.lalian, "merge", table, *full, limit=limit))
        for path in (table, extracts):
            shutil.rmtree(path)
        year = self.year(keys)
        for name, command in (("check", "check"), ("compact", "compact"), ("check, compacted", "check")):
            evict(*[year] * is_cold)
            costs[name] = cost_of(partial(self.lalian, command, year, limit=limit))
        # A virtual machine may hand idle memory back to its host, and then pays for each page that it uses again.
        for name, pause in (("cat", 0), ("cat, after 30 s idle", 30)) if is_cold else ():
            evict(year)
            time.sleep(pause)
            costs[name] = cost_of(partial(read_plainly, year))
        shutil.rmtree(year)
        return costs

    def scale(self, megabytes: int) -> None:
        """Ten times the keys, under `ulimit -d`. Linear growth is 10x."""
        tenth, whole = (self.scale_at(keys, megabytes) for keys in (self.keys // 10, self.keys))
        for name, cost in whole.items():
            print(f"{name:20} {cost.seconds:6.2f} s  {cost.against(tenth[name])}", flush=True)

    def cold(self, megabytes: int) -> None:
        """As `scale`, on a disk: each job starts with no file in the page cache. The tenth also runs cached."""
        cached = self.scale_at(self.keys // 10, megabytes)
        tenth, whole = (self.scale_at(keys, megabytes, is_cold=True) for keys in (self.keys // 10, self.keys))
        for name, cost in whole.items():
            against_cached = f"; {cost.against(cached[name])} cached" if name in cached else ""
            print(f"{name:20} {cost.seconds:6.2f} s  {cost.against(tenth[name])} cold{against_cached}", flush=True)

    def age(self) -> None:
        """A tenth of the keys after 1,000 daily merges, against the same rows freshly compacted. 256 open files."""
        keys, generator, files = self.keys // 10, random.Random(1), (resource.RLIMIT_NOFILE, 256)
        table, extracts = self.loaded(BASE, keys)
        days = [datetime.date.fromisoformat(DAY_1) - datetime.timedelta(1001 - n) for n in range(1002)]
        self.lalian("undo", table)
        self.lalian("merge", table, extracts / "first.tsv", "--date", days[0])
        batches = self.fresh("batches")
        batches.mkdir()
        for day in days[1:]:
            chosen = generator.sample(range(keys), keys // 1000)
            (batches / f"{day}.tsv").write_text(
                "".join(f"{100000000 + i}\t{days[0]}\t{day}\t订单支付\n" for i in chosen)
            )
        late, last = ((batches / f"{day}.tsv").rename(self.folder / f"{day}.tsv") for day in (days[-301], days[-1]))
        print(f"{'999 merges':20} {self.lalian('merge', table, batches, limit=files):6.2f} s")
        print(
            f"{'journal':20} {size_of(table / '_lalian') / (size_of(table) - size_of(table / '_lalian')):6.0%} of the data"
        )

        compacted = self.fresh("compacted", table)
        shutil.rmtree(compacted / "_lalian")
        self.lalian("init", compacted, "--key", "order_id", "--columns", COLUMNS)
        self.lalian("compact", compacted, limit=files)
        jobs: dict[str, Callable[[Path], float]] = {
            "history": lambda path: self.lalian("history", path, 100000000 + keys // 2, limit=files),
            "merge": lambda path: self.lalian("merge", self.fresh("copy", path), last, limit=files),
            "check": lambda path: self.lalian("check", path, limit=files),
        }
        for name, job in jobs.items():
            old, new = (statistics.median(job(path) for _ in range(self.runs)) for path in (table, compacted))
            print(f"{name:20} {old:6.3f} s  {old / new:4.2f}x the compacted table's", flush=True)
        daily, before = jobs["merge"](table), size_of(table / "_lalian")
        seconds = self.lalian("merge", table, late, limit=files)
        grown = (size_of(table / "_lalian") - before) >> 10
        print(
            f"{'backfill, 300 days':20} {seconds:6.3f} s  {seconds / daily:4.2f}x a daily merge; {grown} KB of journal"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    limited = ("memory", "scale", "cold")
    parser.add_argument("sections", nargs="+", choices=("shapes", "formats", "floor", "commands", *limited, "age"))
    parser.add_argument("--lalian", default="target/release/lalian")
    parser.add_argument("--keys", type=int, default=10_000_000)
    parser.add_argument("--megabytes", type=int, default=512, help=f"the limit in {limited}")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--dir", default="/dev/shm", help="where the files go; memory keeps disk noise out")
    args = parser.parse_args()
    for section in args.sections:
        with tempfile.TemporaryDirectory(dir=args.dir) as folder:
            survey = Survey(Path(folder), args.lalian, args.keys, args.runs)
            print(f"== {section}", flush=True)
            getattr(survey, section)(*[args.megabytes] * (section in limited))


if __name__ == "__main__":
    main()
