"""Every vendor's messages and tool definitions, read into one form."""
