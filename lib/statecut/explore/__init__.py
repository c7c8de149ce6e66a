"""Widgets over the plots, for JupyterLab."""
