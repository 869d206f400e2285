"""The check for the large packages that only the extra `all` installs."""

from importlib.util import find_spec

from worthasking.errors import InputError

EXTRA_PACKAGES = ("matplotlib", "numba", "pyarrow", "scipy")


class MissingExtraError(InputError, ImportError):
    """A feature needs a package that the base install leaves out."""

    def __init__(self, feature: str) -> None:
        super().__init__(f"{feature} needs the extra `all`. Install it with: pip install 'worthasking[all]'")


def require_extra(feature: str, *packages: str) -> None:
    """Refuse `feature` unless `packages` are installed. Nothing is imported, so call it before any work is done."""
    if not all(map(find_spec, packages)):
        raise MissingExtraError(feature)
