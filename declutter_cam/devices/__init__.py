"""Cameras in, the virtual camera out, and the loop between them."""
