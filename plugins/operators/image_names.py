"""How the example DAGs rename images: regular expressions, each with its replacement."""

RENAME_RULES = [
    (r"^Copy of |^\s+|\s+$", ""),
    (r"\s+", "_"),
]
