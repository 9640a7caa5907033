"""A module for each kind of config. Each imports its own operators, so it loads only if used."""
