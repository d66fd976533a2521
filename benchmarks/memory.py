"""The tutorial under a memory limit, at the usual size and at ten times that. The larger file takes 5.6 GB."""

from benchmarks import tutorial
from benchmarks.harness import LEVADA, Contender, compare

LIMIT_BYTES_PER_ROW = 200
"""2 GB at the usual 10 million rows."""


def main(rows=10_000_000):
    limit, runs = f"{rows * LIMIT_BYTES_PER_ROW // 10**6}MB", []
    for size, repeats in ((rows, 3), (rows * 10, 1)):
        runs.append(Contender("Levada", [*LEVADA, "run", "pedidos.json", "--memory-limit", limit]))
        compare(f"The tutorial under {limit}, {size:,} rows", tutorial.project(size), runs[-1:], repeats)
    print(f"\nTen times the rows take {runs[1].median / runs[0].median:.1f}x the time.")
