"""L1: thin Robot Framework libraries over the testbed."""
