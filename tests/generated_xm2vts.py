"""A stand-in for XM2VTS, with its real names and sizes."""

import numpy as np
from PIL import Image, ImageDraw


def write_xm2vts(folder, subjects):
    """Full-size photographs of two bright eyes, at another place and distance in each."""
    rng = np.random.default_rng(0)
    eyes = {}
    for subject in subjects:
        (folder / "frontal" / subject).mkdir(parents=True)
        for name in [f"{subject}_{session}_{shot}" for session in "1234" for shot in "12"]:
            x, y, half = rng.integers([310, 240, 44], [390, 300, 58])
            eyes[name] = (x - half, y, x + half, y)
            photograph = Image.new("RGB", (720, 576))
            for eye in (x - half, x + half):
                ImageDraw.Draw(photograph).circle((eye, y), 15, "white")
            photograph.save(folder / "frontal" / subject / f"{name}.ppm")
    return eyes
