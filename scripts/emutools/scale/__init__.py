"""emuscale: predicts a run on many ranks from real runs on a few. docs/explanation/scaling.md gives the method."""
