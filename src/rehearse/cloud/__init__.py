"""Local stand-ins for Google Cloud, and the gateway that routes tasks to them."""
