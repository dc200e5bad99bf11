"""The scripts that made the files in `calibrate/weights`."""
