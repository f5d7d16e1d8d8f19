import dataclasses


def with_settings(kind, **changes):
    """A subclass of a built-in structure, with some of its `Settings` changed."""
    settings = dataclasses.replace(kind.settings, **changes)
    return type(f"Varied{kind.__name__}", (kind,), {"settings": settings})
