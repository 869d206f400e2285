def verify(text, task, wanted):
    """Return the names of the checks that a release note fails."""
    passed = {
        "detail": (len(text.split()) <= 20) == (wanted["detail"] == "brief"),
        "markup": text.startswith("#") == (wanted["markup"] == "markdown"),
    }
    return [check for check, holds in passed.items() if not holds]
