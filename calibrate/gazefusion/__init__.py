"""Generated backgrounds that follow an attention map, after Zhang et al., "GazeFusion" (2024)."""
