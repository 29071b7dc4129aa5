"""Shares models through the Hugging Face Hub, and finds the folder that a model's name stands for."""

import json
import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import Any

from graphner.console import say
from graphner.errors import GraphnerError, first_line
from graphner.manifest.folder import CARD, GRAPH, MANIFEST, TOKENIZER, WEIGHTS

NETWORKS = (WEIGHTS, GRAPH)
# Nothing else leaves a folder or arrives in one, so checkpoints and logs stay behind.
SHARED_FILES = (MANIFEST, TOKENIZER, *NETWORKS, CARD)

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_LOG_IN = "run `hf auth login` or set HF_TOKEN"
_WORD_LISTS = ("exceptions", "lexicon", "prefixes", "suffixes", "abbreviations")


def model_folder(name_or_path: str | Path, revision: str | None = None) -> Path:
    """An existing folder as it is, or else the downloaded copy of the Hub's model `owner/name`."""
    path = Path(name_or_path)
    if path.is_dir():
        if revision is not None:
            raise GraphnerError(f"{path} is a local folder, and only a model on the Hub has revisions.")
        return path
    if path.exists():
        raise GraphnerError(f"{path} is a file. Give the folder that holds the model.")
    # A str keeps a leading "./", which says that a folder is meant.
    name = name_or_path if isinstance(name_or_path, str) else path.as_posix()
    if not _HUB_NAME.fullmatch(name):
        raise GraphnerError(
            f"{name_or_path}: no such model folder. Nor is it a name on the Hugging Face Hub, "
            "which has the form owner/name."
        )
    return _download(name, revision)


def _download(name: str, revision: str | None) -> Path:
    try:
        from huggingface_hub import errors, snapshot_download
    except ImportError:  # the small install for exported models lacks it
        raise GraphnerError(
            f"{name}: no such model folder. If it is a model on the Hugging Face Hub, first run: "
            "pip install huggingface-hub"
        ) from None

    try:
        # The manifest comes first, so that the weights of some other kind of model are never fetched.
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=[MANIFEST]))
        is_ours = (folder / MANIFEST).is_file()
        if is_ours:
            commit = folder.name
            snapshot_download(name, revision=commit, allow_patterns=list(SHARED_FILES))
    except errors.RevisionNotFoundError:
        raise GraphnerError(f"{name} on the Hugging Face Hub has no revision {revision!r}.") from None
    except errors.GatedRepoError:
        raise GraphnerError(
            f"{name} on the Hugging Face Hub is gated. Ask for access on its page, then {_LOG_IN}."
        ) from None
    except errors.RepositoryNotFoundError, errors.HFValidationError:
        raise GraphnerError(
            f"{name}: no such model folder, and no model of that name on the Hugging Face Hub. "
            f"If it is a private model, {_LOG_IN}."
        ) from None
    except Exception as error:  # those of the HTTP and Xet clients share no base class
        raise GraphnerError(
            f"{name}: no such model folder, and it could not be fetched from the Hugging Face Hub "
            f"({first_line(error)})"
        ) from None
    if not is_ours:
        raise GraphnerError(
            f"{name} on the Hugging Face Hub is not a graphner model: it has no {MANIFEST}. "
            f"If it is an encoder, train a model on it with: graphner train --encoder {name}"
        )
    return folder


def push(model: str | Path, repo: str, *, private: bool = True, allow_rare_words: bool = False) -> str:
    """Uploads a model to the Hub's `repo` in one commit, and returns the address of its page.

    A model from release 0.3.0 or earlier is made public only with `allow_rare_words`, if the rules
    that split its text hold words of its training corpus.
    """
    folder = model_folder(model)
    files: dict[str, Path | bytes] = dict(_model_files(folder))
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        rare_words = _rare_words(manifest)
        removed_paths = _remove_local_paths(manifest)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise GraphnerError(
            f"{folder / MANIFEST} is damaged ({type(error).__name__}: {first_line(error)})."
        ) from None
    if rare_words and not private and not allow_rare_words:
        raise GraphnerError(
            f"{folder / MANIFEST} keeps {len(rare_words):,} words of the training corpus, such as "
            f"{rare_words[0]!r}, and some may come from a single record. Read them under "
            "schema.segmenter.rules. If they may be public, add --allow-rare-words. If not, train again."
        )
    _check_no_local_paths(folder, removed_paths)
    files[MANIFEST] = (json.dumps(manifest, indent=2) + "\n").encode()
    try:
        return _upload(files, repo, private)
    except GraphnerError:
        raise
    except Exception as error:  # those of the HTTP and Xet clients share no base class
        raise GraphnerError(_why_not_uploaded(repo, error)) from None


def _model_files(folder: Path) -> dict[str, Path]:
    if (folder / ".written").exists():
        raise GraphnerError(
            f"{folder} is in the middle of a save. Wait for training to end, or finish it with --resume."
        )
    files = {name: folder / name for name in SHARED_FILES if (folder / name).is_file()}
    missing = [name for name in (MANIFEST, TOKENIZER) if name not in files]
    if not any(name in files for name in NETWORKS):
        missing.append(" or ".join(NETWORKS))
    if missing:
        raise GraphnerError(f"{folder} is not a whole graphner model: {missing[0]} is missing.")
    return files


def _rare_words(manifest: dict[str, Any]) -> list[str]:
    """The words in the token rules, unless each is known to be in several records."""
    if manifest["config"].get("min_records", 1) > 1:
        return []
    rules = manifest["schema"]["segmenter"]["rules"]
    return [word for name in _WORD_LISTS for word in rules.get(name, ())]


def _remove_local_paths(manifest: dict[str, Any]) -> list[str]:
    """Changes `manifest` in place, in ways that change no prediction, and returns what it took out."""
    removed = []
    config, syntax = manifest["config"], manifest["schema"].get("syntax", {})
    # The weights are in the folder, so the encoder's name is only a record. A relative path cannot be
    # told from a name on the Hub, and the model card names the encoder anyway.
    if config.get("encoder"):
        removed.append(config["encoder"])
        config["encoder"] = None
    for setting in ("parser", "benepar"):
        for section in (config, syntax):
            path = section.get(setting)
            if not _has_separator(path):
                continue
            removed.append(path)
            section[setting] = PureWindowsPath(path).name  # it splits at both kinds of slash
            if section is syntax:
                say(
                    f"note: the parser in {path} is not uploaded. Whoever loads the model needs it "
                    f"under the name {section[setting]}."
                )
    if "encoder" in manifest:
        manifest["encoder"] = _without_paths(manifest["encoder"])
    return removed


def _without_paths(setting: Any, key: str = "") -> Any:
    if isinstance(setting, dict):
        return {name: _without_paths(value, name) for name, value in setting.items()}
    if isinstance(setting, list):
        return [_without_paths(value, key) for value in setting]
    if _has_separator(setting) or (isinstance(setting, str) and key.endswith("_path")):
        return ""
    return setting


def _has_separator(value: object) -> bool:
    return isinstance(value, str) and ("/" in value or "\\" in value)


def _check_no_local_paths(folder: Path, from_manifest: Iterable[str]) -> None:
    """These files are uploaded as they are. A user may edit the card, and a traced graph can name sources."""
    known = [folder.resolve(), Path.home(), Path(__file__).parents[1], *map(Path, from_manifest)]
    # A path of one step, such as /root, also occurs in ordinary text.
    paths = [str(path) for path in known if path.is_absolute() and len(path.parts) > 2]
    for name in (CARD, GRAPH):
        if not (folder / name).is_file():
            continue
        content = (folder / name).read_bytes()
        for path in paths:
            if path.encode(errors="surrogateescape") in content:
                raise GraphnerError(
                    f"{folder / name} names the local path {path}. Remove it, and push again."
                )


def _upload(files: dict[str, Path | bytes], repo: str, private: bool) -> str:
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

    api = HfApi()
    address = api.create_repo(repo, private=private, exist_ok=True)
    repo = address.repo_id
    # `create_repo` leaves an existing repository's visibility as it is.
    existing = api.model_info(repo)
    if private and not existing.private:
        raise GraphnerError(
            f"{repo} exists and is public, so nothing was uploaded. Add --public, or choose another name."
        )
    if existing.private and not private:
        raise GraphnerError(
            f"{repo} exists and is private, so nothing was uploaded. Making it public also shows all its "
            "earlier commits, so do that in its settings on the Hub, or choose another name."
        )
    present = {file.rfilename for file in existing.siblings or ()}
    if MANIFEST not in present and present & {"config.json", *NETWORKS}:
        raise GraphnerError(f"{repo} holds a model that is not graphner's. Choose another name.")

    operations: list[Any] = [CommitOperationAdd(name, content) for name, content in files.items()]
    if MANIFEST in present:
        stale = [name for name in SHARED_FILES if name in present and name not in files]
        operations += [CommitOperationDelete(name) for name in stale]
    api.create_commit(repo, operations, commit_message="Upload a graphner model", parent_commit=existing.sha)
    return str(address)


def _why_not_uploaded(repo: str, error: Exception) -> str:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403):
        return (
            f"the Hugging Face Hub does not let you write to {repo}. With a token that may write, {_LOG_IN}."
        )
    return f"could not upload to {repo} on the Hugging Face Hub ({first_line(error)})"
