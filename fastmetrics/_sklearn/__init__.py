"""The drop-in functions and the scorer, with scikit-learn's rules for their arguments."""
