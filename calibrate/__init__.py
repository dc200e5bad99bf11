"""Everything that happens before the call: saliency, regions, operators and training."""
