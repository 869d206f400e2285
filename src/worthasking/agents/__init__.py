"""One adapter for each kind of agent, which puts a gate on its tools. Each imports only its own framework.

An adapter finds a response's calls and the conversation, and hands both to `gate.batch`, which decides. What is left
here is each framework's own way to change a call, hold it back, pause for an answer and add a note to a result.
"""
