"""The profile: the only contract between calibration and the live loop."""
