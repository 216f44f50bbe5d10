"""Lab hosts, reached over SSH: commands, processes, CPUs and ports."""
