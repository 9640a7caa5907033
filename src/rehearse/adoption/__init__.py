"""Adopts a repository, and moves it to another image."""
