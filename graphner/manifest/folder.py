"""The model folder: its files are saved together, and checked when they are read. Nothing is pickled."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from graphner.data.files import flush_to_disk
from graphner.errors import GraphnerError, first_line, located
from graphner.manifest.card import is_model_card, model_card
from graphner.manifest.contents import FORMAT_VERSION, Manifest
from graphner.manifest.migration import upgraded_manifest
from graphner.text.pieces import PieceTokenizer

MANIFEST, TOKENIZER, CARD = "graphner.json", "tokenizer.json", "README.md"
# A trained model has the first, and an exported one the second.
WEIGHTS, GRAPH = "model.safetensors", "model.onnx"

# A save fills _WRITING, renames it to _WRITTEN in one step, and then moves its files into place.
# Readers look in _WRITTEN first, so a kill at any moment leaves one whole model, the old or the new.
_WRITING, _WRITTEN = ".writing", ".written"


def holds_model(folder: Path) -> bool:
    return any(_current(folder, name).exists() for name in (MANIFEST, TOKENIZER, WEIGHTS, GRAPH))


def _current(folder: Path, name: str) -> Path:
    newer = folder / _WRITTEN / name
    return newer if newer.exists() else folder / name


def write_model(folder: Path, manifest: Manifest, tokenizer: PieceTokenizer, network: bytes) -> None:
    """`network` is the content of the weights file or, for an exported model, of the graph."""
    used, unused = (GRAPH, WEIGHTS) if manifest.export else (WEIGHTS, GRAPH)
    files = {used: network, TOKENIZER: tokenizer.backend.to_str().encode()}
    fields = manifest.to_json() | {
        "pieces": {"unknown_id": tokenizer.unknown_id, "window": tokenizer.window},
        "joined": {" ".join(map(str, run)): piece for run, piece in tokenizer.joined.items()},
        "checksums": {name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    }
    files[MANIFEST] = (json.dumps(fields, indent=2) + "\n").encode()
    if not (folder / CARD).exists() or is_model_card((folder / CARD).read_bytes()):
        files[CARD] = model_card(manifest).encode(errors="backslashreplace")
    _write_together(folder, files)
    (folder / unused).unlink(missing_ok=True)


def _write_together(folder: Path, files: Mapping[str, bytes]) -> None:
    _move_into_place(folder)
    scratch = folder / _WRITING
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        scratch.mkdir(parents=True)
        for name, content in files.items():
            (scratch / name).write_bytes(content)
            flush_to_disk(scratch / name)
        scratch.rename(folder / _WRITTEN)
    except OSError as error:
        raise GraphnerError(f"cannot save the model in {folder}: {error.strerror}.") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    _move_into_place(folder)


def _move_into_place(folder: Path) -> None:
    written = folder / _WRITTEN
    if written.exists():
        for file in list(written.iterdir()):
            file.replace(folder / file.name)
        written.rmdir()


class StoredModel:
    """A model folder of any format. Opening it reads only the manifest."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with self.parsing(MANIFEST):
            fields = json.loads(self._bytes(MANIFEST))
            version = int(fields["format_version"])
        if version > FORMAT_VERSION:
            raise GraphnerError(
                f"{folder} has format version {version}, and this graphner reads up to {FORMAT_VERSION}. "
                "Upgrade graphner."
            )
        with self.parsing(MANIFEST), located(str(folder / MANIFEST)):
            fields = upgraded_manifest(fields)
            self.manifest = Manifest.from_json(fields)
            self.checksums: dict[str, str] = dict(fields["checksums"])
            joined = {tuple(map(int, run.split())): piece for run, piece in fields["joined"].items()}
            self._pieces: dict[str, Any] = fields["pieces"] | {"joined": joined}

    def tokenizer(self) -> PieceTokenizer:
        content = self.checked_bytes(TOKENIZER)
        with self.parsing(TOKENIZER):
            return PieceTokenizer(Tokenizer.from_buffer(content), **self._pieces)

    def checked_bytes(self, name: str) -> bytes:
        content = self._bytes(name)
        self._check(name, hashlib.sha256(content).hexdigest())
        return content

    def checked_path(self, name: str) -> Path:
        """For a file that is too large to hold twice."""
        with self._opening(name) as path, path.open("rb") as stream:
            self._check(name, hashlib.file_digest(stream, "sha256").hexdigest())
        return path

    def _bytes(self, name: str) -> bytes:
        with self._opening(name) as path:
            return path.read_bytes()

    def _check(self, name: str, checksum: str) -> None:
        if checksum != self.checksums.get(name, checksum):
            raise self.damaged(name, f"its checksum is not the one in {MANIFEST}")

    @contextmanager
    def _opening(self, name: str) -> Iterator[Path]:
        path = _current(self.folder, name)
        try:
            yield path
        except FileNotFoundError:
            raise GraphnerError(f"{self.folder} is not a whole graphner model: {name} is missing.") from None
        except OSError as error:
            raise GraphnerError(f"cannot read {path}: {error.strerror}.") from None

    @contextmanager
    def parsing(self, name: str) -> Iterator[None]:
        """Whatever a parser raises inside means that the file `name` is not what it should be."""
        try:
            yield
        except GraphnerError, MemoryError:
            raise
        except KeyError as error:
            raise self.damaged(name, f"it has no {error}") from None
        except Exception as error:  # tokenizers raises the bare Exception
            raise self.damaged(name, first_line(error)) from None

    def damaged(self, name: str, cause: str) -> GraphnerError:
        return GraphnerError(f"{self.folder / name} is damaged ({cause}). Copy the model folder again.")
