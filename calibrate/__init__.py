"""Everything that happens before the call: saliency, regions, operators and training."""

import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # Read when the hub's client is first imported.
# Beside a running call, torch's threads would spin waiting for each other and take many times as long.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
