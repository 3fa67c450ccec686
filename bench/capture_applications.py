"""Captures other people's applications, and replays launches to see if they give the same bytes.

It needs Debian's clblast-tests, clfft-client and clpeak on PATH, and opencv-python-headless.
"""

import argparse
import sys

from clreduce.capture.application import Settings, record
from clreduce.capture.recording import Call, Recording, read_recording
from clreduce.capture.replay import replay_of
from clreduce.driver.devices import select
from clreduce.driver.environment import driver_environment
from clreduce.driver.pool import Driver
from clreduce.system import scratch_folder

_OPENCV = """
import cv2, numpy
pixels = cv2.UMat(numpy.random.default_rng(0).integers(0, 256, (240, 320, 3), numpy.uint8))
grey = cv2.cvtColor(cv2.resize(pixels, (200, 150)), cv2.COLOR_BGR2GRAY)
edges = cv2.Sobel(cv2.GaussianBlur(cv2.equalizeHist(grey), (7, 7), 2), cv2.CV_32F, 1, 0)
print(cv2.sumElems(cv2.dilate(edges, None)))
"""
APPLICATIONS = {
    "clblast": ["clblast_test_xdot", "-q"],
    "clfft": ["clFFT-client", "-x", "512", "-y", "256", "-p", "1"],
    "clpeak": ["clpeak", "--kernel-latency"],
    "opencv": ["env", "OPENCV_OPENCL_DEVICE=::0", sys.executable, "-c", _OPENCV],
}


def replays_alike(recording: Recording, launch: Call, driver: Driver) -> bool:
    replay = replay_of(recording, [launch])
    outputs = driver.run(replay.case, timeout=300, outputs=True).outputs
    return bool(replay.outputs) and all(outputs.get(n) == raw for n, raw in replay.outputs.items())


def sample(launches: list[Call], each: int) -> list[Call]:
    """Up to `each` launches of every kernel of every build, evenly spread."""
    groups: dict[object, list[Call]] = {}
    for launch in launches:
        groups.setdefault((launch.kernel, launch.needs), []).append(launch)
    return [launch for group in groups.values() for launch in group[:: -(-len(group) // each)]]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.capture_applications")
    parser.description = __doc__
    parser.add_argument("--only", nargs="+", choices=APPLICATIONS, default=list(APPLICATIONS))
    parser.add_argument("--device", default="portable", metavar="SEL")
    parser.add_argument("--each", type=int, default=3, help="launches to replay for each kernel")
    options = parser.parse_args()

    with Driver(select(options.device), 1) as driver:
        for name in options.only:
            with scratch_folder() as scratch:
                settings = driver_environment(driver.platform.icd, scratch)
                command = ["env", *map("=".join, settings.items()), *APPLICATIONS[name]]
                record(command, scratch / "recording", Settings())
                recording = read_recording(scratch / "recording")
                chosen = sample(recording.launches, options.each)
                unlike = [str(c) for c in chosen if not replays_alike(recording, c, driver)]
            print(
                f"{name}: exit {recording.ending.returncode}, {len(recording.builds)} builds, "
                f"{len(recording.launches)} launches, {len(chosen)} replayed, "
                f"{len(chosen) - len(unlike)} with the same bytes",
                *unlike,
                file=sys.stderr,
            )


if __name__ == "__main__":
    main()
