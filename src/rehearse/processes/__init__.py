"""Starts child processes and ends them."""
