"""A real control plane and mcm-keeper on loopback, for the tests, the demo and the benchmark."""
