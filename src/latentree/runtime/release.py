"""Which search this is. Only the same one can share its tasks or replay its checkpoints."""

import hashlib
from functools import cache
from pathlib import Path

from latentree.version import __version__


@cache
def release() -> str:
    """The version, and a digest of the search's source, which changes between versions too."""
    package, digest = Path(__file__).parent.parent, hashlib.sha256()
    for folder in ("search", "model", "runtime"):
        for source in sorted(path.read_bytes() for path in (package / folder).rglob("*.py")):
            digest.update(source)
    return f"{__version__}+{digest.hexdigest()[:12]}"
