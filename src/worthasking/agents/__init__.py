"""What runs an inquiry inside an agent: the gate, drivers and framework adapters."""
