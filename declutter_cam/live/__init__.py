"""The per-frame work: matte, alignment, light, edits, blur and compositing."""
