from isolation import nothing_leaves_the_machine  # noqa: F401
