"""Free text to evidence."""
