"""Ways to continue a room across a hole. The `remove`, `warp` and `gan` operators start from these."""
