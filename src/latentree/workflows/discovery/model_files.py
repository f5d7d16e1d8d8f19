"""Jobs that turn one model file into another."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from latentree.model.exchange import ENDINGS, export_model, open_model
from latentree.model.model import Model
from latentree.model.naming import rename_latents
from latentree.model.storage import save_model
from latentree.workflows.inputs import check_destination
from latentree.workflows.settings import SettingError


def check_model_destination(out: Path | None, *others: Path) -> None:
    check_destination(out, *others)
    if out is not None and out.suffix.lower() in (*ENDINGS, ".html"):
        raise SettingError(
            f"out writes a model file, which is JSON, so {out} would be misnamed. End it in .json.",
            code="model_file_misnamed",
        )


def rename(
    path: Path, latents: Mapping[str, str], states: Mapping[str, Sequence[str]], out: Path
) -> Model:
    """Name a model's latents and their states. `out` may be the model's own file."""
    check_model_destination(out)
    model = rename_latents(open_model(path), latents, states)
    save_model(model, out)
    return model


def export(path: Path, out: Path) -> None:
    """Write a model in the format that the ending of `out` stands for."""
    check_destination(out, path)
    export_model(open_model(path), out)
