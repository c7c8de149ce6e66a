# /// script
# requires-python = ">=3.9,<3.13"
# dependencies = ["mediapipe==0.10.14"]
# ///
"""Track eight points around the right eye in a video of one face, and write them as CSV.

    uv run track_eye.py video.mp4 track.csv

The columns are `time` in seconds, then x and y in pixels for each point. A frame in which no face
is found has empty coordinates. MediaPipe carries its own model, so nothing is downloaded.
"""

import argparse
import csv
from collections.abc import Iterator
from pathlib import Path

import cv2
import mediapipe

# FaceMesh's point numbers, once around the subject's right eye.
POINTS = {
    "outer_corner": 33,
    "upper_outer": 160,
    "upper_middle": 159,
    "upper_inner": 158,
    "inner_corner": 133,
    "lower_inner": 153,
    "lower_middle": 145,
    "lower_outer": 144,
}
COLUMNS = ["time", *(f"{name}_{axis}" for name in POINTS for axis in "xy")]


def track(video: cv2.VideoCapture) -> Iterator[list[str]]:
    """A row of `COLUMNS` for each frame."""
    with mediapipe.solutions.face_mesh.FaceMesh(refine_landmarks=True) as mesh:
        while (image := video.read()[1]) is not None:
            row = [f"{video.get(cv2.CAP_PROP_POS_MSEC) / 1000:.4f}"]
            height, width = image.shape[:2]
            faces = mesh.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).multi_face_landmarks
            for number in POINTS.values():
                if faces:
                    point = faces[0].landmark[number]
                    row += [f"{point.x * width:.3f}", f"{point.y * height:.3f}"]
                else:
                    row += ["", ""]
            yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("video", type=Path, help="any video that OpenCV opens")
    parser.add_argument("output", type=Path, help="the CSV file to write; it must not exist yet")
    arguments = parser.parse_args()
    if arguments.output.exists():
        parser.error(f"{arguments.output} exists already")
    video = cv2.VideoCapture(str(arguments.video))
    if not video.isOpened():
        parser.error(f"cannot open {arguments.video} as a video")
    rows = list(track(video))
    with arguments.output.open("x", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *rows])
    print(f"{len(rows)} frames, {sum(not row[1] for row in rows)} of them without a face")


if __name__ == "__main__":
    main()
