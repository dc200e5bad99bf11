"""The control page: a small web server inside the running filter, and the files that it serves."""
