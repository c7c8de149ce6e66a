"""Users' names, short enough for a figure."""

from collections.abc import Iterable
from os.path import commonprefix

from statecut.plots.style import plain


def short_names(names: Iterable[object], longest: int = 28) -> list[str]:
    """Names as plain text. Long ones lose what they all share, and then their middles."""
    texts = [str(name) for name in names]
    if len(set(texts)) > 1:
        # A tracker puts the same long name of its network after every video's name.
        end = len(commonprefix([text[::-1] for text in texts]))
        if max(map(len, texts)) > longest and end > 4:
            texts = [text[: len(text) - end + 3] + "…" for text in texts]
        start = len(commonprefix(texts))
        if max(map(len, texts)) > longest and start > 8:
            texts = ["…" + text[start - 6 :] for text in texts]
    half = (longest - 1) // 2
    return [plain(t if len(t) <= longest else f"{t[:half]}…{t[-half:]}") for t in texts]
