"""Networks, optimisers and random numbers, all with a leading member axis."""
