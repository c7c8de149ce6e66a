"""The converter from format version 1. It turns data into data, and builds no model.

A converter may leave a public model inside its result as it found it: that is converted in turn.
"""

from statecut.core.encoding import Saved
from statecut.core.version_1 import dynamics, lattice, preprocessing, recognition
from statecut.core.version_1.objects import Old

CONVERTERS = (
    dynamics.CONVERTERS | preprocessing.CONVERTERS | lattice.CONVERTERS | recognition.CONVERTERS
)


def converted(old: Old) -> Saved:
    if old.kind_ not in CONVERTERS:
        raise ValueError(f"{old.kind_} is not one of statecut's models")
    return CONVERTERS[old.kind_](old)
