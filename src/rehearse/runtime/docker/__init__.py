"""The image, and the cluster that Docker Compose runs."""
