"""Run OpenCV's operations on a UMat, and compare each with OpenCV's own CPU code."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pictures import scene
from trial import Tally

SQUARE = np.ones((3, 3), np.uint8)
SHARPEN = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], np.float32)
TURN = cv2.getRotationMatrix2D((320, 240), 90, 1)

# Each takes a picture in colour, and the same in grey.
OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "absdiff": lambda colour, grey: cv2.absdiff(colour, np.array([90.0, 120, 150, 0])),
    "addWeighted": lambda colour, grey: cv2.addWeighted(colour, 0.3, colour, 0.6, 5),
    "bilateralFilter": lambda colour, grey: cv2.bilateralFilter(grey, 5, 30, 3),
    "blur": lambda colour, grey: cv2.blur(colour, (5, 5)),
    "Canny": lambda colour, grey: cv2.Canny(grey, 60, 160),
    "cvtColor": lambda colour, grey: cv2.cvtColor(colour, cv2.COLOR_BGR2YCrCb),
    "dilate": lambda colour, grey: cv2.dilate(grey, SQUARE),
    "equalizeHist": lambda colour, grey: cv2.equalizeHist(grey),
    "erode": lambda colour, grey: cv2.erode(colour, SQUARE),
    "filter2D": lambda colour, grey: cv2.filter2D(grey, -1, SHARPEN),
    "GaussianBlur": lambda colour, grey: cv2.GaussianBlur(colour, (7, 7), 1.5),
    "integral": lambda colour, grey: cv2.integral(grey),
    "medianBlur": lambda colour, grey: cv2.medianBlur(grey, 5),
    "pyrDown": lambda colour, grey: cv2.pyrDown(colour),
    "pyrUp": lambda colour, grey: cv2.pyrUp(grey),
    "resize": lambda colour, grey: cv2.resize(colour, (400, 300)),
    "Sobel": lambda colour, grey: cv2.Sobel(grey, cv2.CV_32F, 1, 0),
    "threshold": lambda colour, grey: cv2.threshold(grey, 100, 255, cv2.THRESH_BINARY)[1],
    "transpose": lambda colour, grey: cv2.transpose(colour),
    "warpAffine": lambda colour, grey: cv2.warpAffine(colour, TURN, (640, 480)),
}

# The share of values that may be out by more than 1. OpenCV's two versions of Canny break ties differently.
STRAYS = {"Canny": 0.001}


def main() -> None:
    tally = Path(os.environ["TALLY_FILE"])
    colour = scene()
    grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
    for name, operation in OPERATIONS.items():
        expected = operation(colour, grey).astype(np.float64)
        before = Tally.read(tally).launches
        actual = operation(cv2.UMat(colour), cv2.UMat(grey)).get()
        launches = Tally.read(tally).launches - before
        strays = np.mean(~(abs(actual - expected) <= 1))
        verdict = "pass" if launches and strays <= STRAYS.get(name, 0) else "fail"
        print(f"{verdict} {name}: {launches} launches, {strays:.3%} of values out by more than 1", flush=True)


if __name__ == "__main__":
    main()
