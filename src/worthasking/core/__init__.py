"""The engine: beliefs, actions, losses, policies and the state machine. It performs no I/O."""
