"""Other tools' results as records."""
