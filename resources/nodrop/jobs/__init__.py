"""Work of more than one pass over one testbed: repeats, shards, resuming, and several testbeds at once."""
