"""Reads a repository into one frozen, validated `Project`."""

from rehearse.project.model import Project, load_project

__all__ = ["Project", "load_project"]
