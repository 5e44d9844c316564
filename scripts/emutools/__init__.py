"""The tools that come with emurun."""
