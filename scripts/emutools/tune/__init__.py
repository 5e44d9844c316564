"""emutune: searches HPL's settings on a simulated platform."""
