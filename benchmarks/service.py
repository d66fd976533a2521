"""Times `levada serve`: from upload to download beside `levada convert`, and accepting an export while it is busy.

python -m benchmarks.service [--jobs 1 20 200] [--requests 200]
"""

import argparse
import http.client
import json
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from benchmarks.conversion import data_job, estate
from benchmarks.harness import LEVADA, compile_sources
from tests.migrate.exports import dsx

TARGET_MS = 100


def export_of(size):
    chance, jobs = random.Random(size), []
    while len(text := dsx(*jobs)) < size:
        jobs += [data_job(len(jobs) + each, chance) for each in range(max(size // 2**20, 1))]
    return text.encode()


def seconds_to_convert(export, *flags):
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        subprocess.run([*LEVADA, "convert", export, "--out", out, *flags], check=True, capture_output=True)
        return time.perf_counter() - started


def print_round_trips(url, counts, folder):
    """Both are whole commands. The service's workers have converted before."""
    seconds_to_convert(estate(folder / "estate.dsx", 5), "--remote", url)
    print("| Jobs | `levada convert` | With `--remote` | Takes |\n|---|---|---|---|")
    for count in counts:
        export = estate(folder / "estate.dsx", count)
        here, there = seconds_to_convert(export), seconds_to_convert(export, "--remote", url)
        print(f"| {count:,} | {here:.2f} s | {there:.2f} s | {there / here:.2f}x |", flush=True)


def print_acceptance(url, requests):
    parts = urlsplit(url)
    headers = {"Authorization": f"Bearer {parse_qs(parts.query)['token'][0]}"}

    def call(method, path, body=None, headers=headers, expected=200):
        started, connection = time.perf_counter(), http.client.HTTPConnection(parts.netloc)
        connection.request(method, path, body, headers)
        answer = json.load(response := connection.getresponse())
        connection.close()
        assert response.status == expected, answer
        return answer, (time.perf_counter() - started) * 1000

    def timed(*request, **options):
        time.sleep(0.02)
        return call(*request, **options)

    export = export_of(2**20)
    load = call("POST", "/conversions", export_of(16 * 2**20), expected=202)[0]["id"]
    while not call("GET", f"/conversions/{load}")[0]["metrics"]["finished"]:
        time.sleep(0.1)
    accepted = [timed("POST", "/conversions", export, expected=202) for _ in range(requests)]
    refused = [timed("POST", "/conversions", export, {}, expected=401) for _ in range(requests)]
    assert call("GET", f"/conversions/{accepted[-1][0]['id']}")[0]["state"] != "done", "the workers ran out of work"
    print("\n| A 1 MB export, workers busy | Median ms | 95th percentile | Worst |\n|---|---|---|---|")
    for name, calls in {"accepted": accepted, "refused, without the token": refused}.items():
        times = [each for _, each in calls]
        high = statistics.quantiles(times, n=20)[-1]
        print(f"| {name} | {statistics.median(times):.1f} | {high:.1f} | {max(times):.1f} |")
    print(f"\nThe target for the 95th percentile is {TARGET_MS} ms.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="*", type=int, default=[1, 20, 200])
    parser.add_argument("--requests", type=int, default=200, help="0 leaves them out")
    options = parser.parse_args()
    compile_sources()
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [*LEVADA, "serve", "--data", f"{folder}/service"], stdout=subprocess.PIPE, text=True
        ) as service,
    ):
        try:
            address = service.stdout.readline().strip()
            print_round_trips(address, options.jobs, Path(folder))
            if options.requests:
                print_acceptance(address, options.requests)
        finally:
            service.terminate()
