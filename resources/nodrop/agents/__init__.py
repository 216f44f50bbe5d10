"""Programs that are sent to lab hosts. They need Python 3.8 and its standard library, nothing else."""
