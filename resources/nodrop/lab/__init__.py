"""The virtual lab: namespaces and veth cables on this machine, reached by SSH like any other lab."""
