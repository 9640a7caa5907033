"""The zip format, read by ranges: the directory as a stream, and each member on its own."""
