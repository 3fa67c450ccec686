"""Times `capture --find-wrong-output` on OpenCV's filters. It needs opencv-python-headless."""

import argparse
import resource
import subprocess
import sys
import time

from clreduce.system import scratch_folder

_FILTERS = (
    "GaussianBlur(grey, (7, 7), 2)",
    "Sobel(grey, cv2.CV_32F, 1, 0)",
    "Canny(grey, 50, 150)",
    "equalizeHist(grey)",
    "bilateralFilter(grey, 5, 30, 30)",
    "cornerHarris(grey, 2, 3, 0.04)",
    "medianBlur(grey, 5)",
    "dilate(grey, None)",
    "resize(grey, (50, 40))",
    "Laplacian(grey, cv2.CV_32F, ksize=5)",
    "pyrDown(grey)",
    "boxFilter(grey, -1, (5, 5))",
)
_START = """
import cv2, numpy
grey = cv2.UMat(numpy.random.default_rng(0).integers(0, 256, (48, 64), numpy.uint8))
"""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.capture_wrong_output")
    parser.description = __doc__
    parser.add_argument("--filters", type=int, default=6, choices=range(1, len(_FILTERS) + 1))
    script = _START + "".join(f"cv2.{f}.get()\n" for f in _FILTERS[: parser.parse_args().filters])
    application = ["env", "OPENCV_OPENCL_DEVICE=::0", sys.executable, "-c", script]
    with scratch_folder() as scratch:
        capture = [sys.executable, "-m", "clreduce", "capture", "--out", str(scratch / "out")]
        start = time.perf_counter()
        command = [*capture, "--find-wrong-output", "--", *application]
        said = subprocess.run(command, capture_output=True, text=True).stderr
        seconds = time.perf_counter() - start
    print(*(line for line in said.splitlines() if line.startswith(("Of ", "Transfers"))), sep="\n")
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    print(f"{seconds:.1f} s with the application's own run, and {cpu:.1f} CPU seconds")


if __name__ == "__main__":
    main()
