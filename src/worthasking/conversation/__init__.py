"""Every vendor's messages and tool definitions, read into one form.

`messages` reads one message into parts that say who wrote what, and `tools` reads one tool's definition. `calls` serves
a tool loop: it finds the calls that await results, and writes results and definitions back in the vendor's own form.
"""
