"""Which latentree this is. Only the same one can share its tasks or replay its checkpoints."""

import hashlib
from functools import cache
from pathlib import Path

from latentree.version import __version__


@cache
def release() -> str:
    """The version, and a digest of the package's source, which changes between versions too."""
    sources = sorted(path.read_bytes() for path in Path(__file__).parent.parent.rglob("*.py"))
    return f"{__version__}+{hashlib.sha256(b''.join(sources)).hexdigest()[:12]}"
