"""Find an encoder's files, in a folder or on the Hugging Face Hub, and the packages that read them.

No code of the model's is loaded, and the packages are imported only when an encoder needs them.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

_DEFAULT_GRAPHS = "onnx/model.onnx", "model.onnx"
_TOKENIZER = "tokenizer.json"
_LIMITS = {"config.json": "max_position_embeddings", "tokenizer_config.json": "model_max_length"}
_HOW_TO_EXPORT = (
    "Use a copy of the model in ONNX format, such as 'Xenova/all-MiniLM-L6-v2', or export one: "
    "optimum-cli export onnx --task feature-extraction --model NAME FOLDER"
)
_PACKAGES = "onnxruntime", "onnx", "tokenizers"


def imported(package: str) -> Any:
    try:
        return import_module(package)
    except ImportError as error:
        raise ImportError(
            f"A pretrained encoder needs {package}, which cannot be imported. Install skrnn with "
            f"its 'pretrained' extra, or: pip install {' '.join(_PACKAGES)} huggingface_hub"
        ) from error


class Files(NamedTuple):
    graph: Path
    tokenizer: Path
    max_pieces: int | None
    """The longest input that the model takes, if its files say."""
    stamps: tuple[tuple[int, int], ...]
    """The two files' sizes and times, so that one that has been replaced is loaded again."""


def find_files(model: str | os.PathLike, file: str | None, revision: str | None) -> Files:
    for package in _PACKAGES:  # so as to fail before a download, rather than after it
        imported(package)
    folder = Path(model).expanduser()
    if not folder.is_dir():
        is_path = not isinstance(model, str) or model.startswith((".", "~"))
        if is_path or Path(model).exists() or Path(model).is_absolute():
            raise FileNotFoundError(
                f"{os.fspath(model)!r} is not a folder. Pass the one that holds the model's "
                f"{_TOKENIZER} and its ONNX file, or a Hugging Face name such as 'owner/model'."
            )
        folder = _snapshot(os.fspath(model), file, revision)
    paths = [*folder.glob("*.onnx"), *folder.glob("*/*.onnx")]
    graphs = [path.relative_to(folder).as_posix() for path in paths]
    graph = folder / _chosen_graph(os.fspath(model), graphs, file)
    if not (folder / _TOKENIZER).is_file():
        raise FileNotFoundError(
            f"{os.fspath(model)!r} has no {_TOKENIZER}. In transformers, "
            "AutoTokenizer.from_pretrained(NAME).save_pretrained(FOLDER) writes one."
        )
    stamps = tuple((s.st_size, s.st_mtime_ns) for s in map(Path.stat, [graph, folder / _TOKENIZER]))
    return Files(graph, folder / _TOKENIZER, min(_limits(folder), default=None), stamps)


def read_json(path: Path) -> dict[str, Any]:
    try:
        contents = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(contents, dict):
        raise ValueError(f"{path} must hold a JSON object; it holds {contents!r:.40}.")
    return contents


def _chosen_graph(model: str, graphs: list[str], file: str | None) -> str:
    if not graphs:
        raise FileNotFoundError(f"{model!r} has no ONNX file. {_HOW_TO_EXPORT}")
    wanted = [file] if file else [*_DEFAULT_GRAPHS, *(graphs if len(graphs) == 1 else [])]
    for name in wanted:
        if name in graphs:
            return name
    raise FileNotFoundError(f"{model!r} has no {wanted[0]}. Set file= to one of {sorted(graphs)}.")


def _limits(folder: Path) -> Iterator[int]:
    for name, key in _LIMITS.items():
        if (folder / name).is_file():
            limit = read_json(folder / name).get(key)
            if isinstance(limit, int) and limit > 0:
                yield limit


def _snapshot(name: str, file: str | None, revision: str | None) -> Path:
    """The model's folder in Hugging Face's cache. If it is complete, the network is not used."""
    hub = imported("huggingface_hub")
    with _explaining_failure(name, revision):
        tokenizer = hub.try_to_load_from_cache(name, _TOKENIZER, revision=revision)
        for graph in [file] if file else _DEFAULT_GRAPHS:
            if isinstance(tokenizer, str) and (Path(tokenizer).parent / graph).is_file():
                return Path(tokenizer).parent
        listed = [each.rfilename for each in hub.model_info(name, revision=revision).siblings]
    graph = _chosen_graph(name, [path for path in listed if path.endswith(".onnx")], file)
    wanted = *_LIMITS, _TOKENIZER, f"{graph}_data", f"{graph}.data"
    with _explaining_failure(name, revision):
        # The graph comes last, so that a cache that has it has all the rest.
        for path in [*(path for path in listed if path.startswith(wanted)), graph]:
            saved = hub.hf_hub_download(name, path, revision=revision)
    return Path(saved).parents[graph.count("/")]


@contextmanager
def _explaining_failure(name: str, revision: str | None) -> Iterator[None]:
    bad_name = imported("huggingface_hub.errors").HFValidationError
    try:
        yield
    except Exception as error:  # whose class depends on the hub's HTTP library
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404) or isinstance(error, bad_name):
            at = f" at revision {revision!r}" if revision else ""
            raise FileNotFoundError(
                f"{name!r} is neither a folder nor a model that Hugging Face offers{at}. Check the "
                "name. For a private or gated model, set HF_TOKEN."
            ) from error
        raise OSError(
            f"{name!r} could not be downloaded from Hugging Face ({error}). The first use needs "
            "network access. Or copy the model's files from another machine, and pass their folder."
        ) from error
