"""emucheck: runs a small case with and without a profile, and compares the two."""
