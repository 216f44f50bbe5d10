"""From bare servers to a testbed that can be trusted: discovery, checks and calibration."""
