"""The public functions and classes that work on arrays."""
