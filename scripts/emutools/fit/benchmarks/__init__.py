"""Fits a platform to what common benchmarks print."""
