"""Widgets over the plots, for JupyterLab. Each is one call, as a cell's last line."""

from statecut.explore.eigenvalues import explore_eigenvalues
from statecut.explore.faces import explore_faces
from statecut.explore.hierarchy import explore_hierarchy

__all__ = ["explore_eigenvalues", "explore_faces", "explore_hierarchy"]
