"""emureport: turns a trace into one HTML page that shows where the time goes."""
