"""Users' names, short enough for a figure."""

import re
from collections.abc import Iterable
from os.path import commonprefix

from statecut.plots.style import plain

_WORD = re.compile(r"^[^\W_]{0,8}")  # what is kept beside the part that differs


def short_names(names: Iterable[object], longest: int = 28) -> list[str]:
    """Names as plain text. Long ones lose what they all share, and then their middles."""
    texts = [str(name) for name in names]
    if len(set(texts)) > 1:
        # A tracker puts the same long name of its network after every video's name.
        end = commonprefix([text[::-1] for text in texts])[::-1]
        if max(map(len, texts)) > longest and (cut := len(_WORD.sub("", end, count=1))) > 4:
            texts = [text[:-cut] + "…" for text in texts]
        start = commonprefix(texts)
        if max(map(len, texts)) > longest and (cut := len(_WORD.sub("", start[::-1], count=1))) > 8:
            texts = ["…" + text[cut:] for text in texts]
    half = (longest - 1) // 2
    return [plain(t if len(t) <= longest else f"{t[:half]}…{t[-half:]}") for t in texts]
