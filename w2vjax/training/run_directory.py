"""A run directory: its files, and the checks that a job may use it."""

import csv
import json
import logging
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from w2vjax.config import UserOptions, to_flag
from w2vjax.config.user_options import get_recorded_options, list_user_set_options
from w2vjax.corpus import PreparedCorpus
from w2vjax.errors import UserError
from w2vjax.io.atomic import write_atomically
from w2vjax.io.directory import CORPUS_FORMAT, LOCK_FILE, RUN_FORMAT, SWEEP_FORMAT, lock_directory
from w2vjax.io.object_store import Mirror, is_remote
from w2vjax.table_formats import escape_spreadsheet_text
from w2vjax.training import provenance
from w2vjax.vectors import Vectors, save_model, save_word2vec
from w2vjax.vectors.model_file import MODEL_FILE

if TYPE_CHECKING:
    from w2vjax.training.plan import Plan
    from w2vjax.training.request import Request

log = logging.getLogger(__name__)

CORPUS_DIRECTORY, CHECKPOINTS_DIRECTORY, METRICS_FILE = "corpus", "checkpoints", "metrics.jsonl"
SWEEP_LOG, SWEEP_RESULT = "sweep.log", "sweep-result.json"
"""The files that a sweep adds to a run directory."""
COMMIT_FILES = (CORPUS_FORMAT.manifest_file, "commit_success.txt", MODEL_FILE)
"""Each marks its directory as complete, so it is uploaded after the other files."""


def read_metrics(run_path: Path) -> list[dict[str, Any]]:
    """Return the complete records of the run at `run_path`. The last line may be partial."""
    path = run_path / METRICS_FILE
    return list(map(json.loads, path.read_text().split("\n")[:-1])) if path.exists() else []


class RunDirectory:
    """`config.json` makes a directory a run, and `model.safetensors` makes it a finished run.

    Args:
        location: A local path, or an object store's URL. `path` is then a local mirror.
    """

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self._mirror = Mirror(location) if is_remote(location) else None
        self.path = self._mirror.local if self._mirror else Path(location).expanduser().absolute()
        self.name = os.fspath(location)
        self._job_id = uuid.uuid4().hex

    @property
    def is_finished(self) -> bool:
        """Whether the vectors have been exported."""
        return (self.path / MODEL_FILE).exists()

    def read_manifest(self) -> dict[str, Any] | None:
        """Return the content of `config.json`, or None if no run has started here.

        Raises:
            UserError: The directory holds other files, or the manifest is invalid.
        """
        RUN_FORMAT.check_available(
            self.path, self.name, (CORPUS_DIRECTORY, SWEEP_LOG, SWEEP_RESULT)
        )
        return RUN_FORMAT.read_manifest(self.path, self.name)

    def _require_manifest(self) -> dict[str, Any]:
        if not (manifest := self.read_manifest()):
            raise UserError(f"{self.name} is not a run: it has no {RUN_FORMAT.manifest_file}")
        return manifest

    def read_options(self) -> UserOptions:
        """Return the recorded options, or raise `UserError` if no run has started here."""
        return UserOptions.from_dict(get_recorded_options(self._require_manifest()))

    def read_training_options(self) -> dict[str, Any]:
        """Return the recorded options of `TrainConfig`, or none if no run has started here."""
        return self.read_options().training.explicit if self.read_manifest() else {}

    def open_corpus(self) -> PreparedCorpus:
        """Return the corpus that the run trained on, or raise `UserError` if it has changed."""
        recorded = self._require_manifest()["corpus"]
        location = recorded["path"]
        corpus = PreparedCorpus.open(location if is_remote(location) else self.path / location)
        if corpus.fingerprint != recorded["fingerprint"]:
            raise UserError(f"{location} is no longer the corpus of {self.name}: prepare it again")
        return corpus

    def check_request(self, request: "Request") -> None:
        """Raise `UserError` if the run here has other options, code or start than `request`.

        An option that is not set matches a value that w2vjax chose.
        """
        if not (manifest := self.read_manifest()):
            return
        requested, warm_start = request.options.training, request.warm_start
        recorded = self.read_options().training.to_dict()
        user_set = list_user_set_options(manifest)
        differences = [
            f"{to_flag(name)} {recorded.get(name)}, not {'the default' if value is None else value}"
            for name, value in (dict.fromkeys(recorded) | requested.to_dict()).items()
            if value != recorded.get(name) and (name in requested.explicit or name in user_set)
        ]
        if differences:
            raise UserError(
                f"{self.name} holds a run with {'; '.join(differences)}: choose another --out"
            )
        if manifest.get("source_hash") not in (None, request.source_hash):
            raise UserError(
                f"the code of your model, objective, optimizer or schedule has changed since "
                f"{self.name} started: restore it, or choose another --out"
            )
        fingerprint = manifest.get("start_fingerprint")
        if warm_start and fingerprint and fingerprint != warm_start.fingerprint:
            raise UserError(
                f"--start-from {warm_start.name} has changed since {self.name} started: restore "
                "it, or choose another --out"
            )

    def is_from_first_release(self) -> bool:
        """Return whether release 0.1.0 started the run here."""
        manifest = self.read_manifest()
        return manifest is not None and "start_fingerprint" not in manifest

    def check_corpus(self, corpus: PreparedCorpus) -> None:
        """Raise `UserError` if the run here trained on other text than `corpus`."""
        manifest = self.read_manifest()
        if manifest and manifest["corpus"]["fingerprint"] != corpus.fingerprint:
            raise UserError(
                f"{self.name} holds a run on another corpus ({manifest['corpus']['summary']}; this "
                f"one has {corpus.format_summary()}): choose another --out"
            )

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        """Exclude other jobs. If a `UserError` precedes any training, remove what the job created.

        Raises:
            UserError: Another job holds the lock.
        """
        self.read_manifest()
        new_paths = [
            path
            for path in (
                self.path / CORPUS_DIRECTORY,
                self.path / RUN_FORMAT.manifest_file,
                self.path,
            )
            if not path.exists()
        ]
        busy_message = f"another job is training in {self.name}: wait, or choose another --out"
        with lock_directory(self.path, busy_message):
            try:
                yield
            except UserError:
                manifest = self.read_manifest()
                if (self.path / CHECKPOINTS_DIRECTORY).exists():
                    is_corpus_used = manifest and manifest["corpus"]["path"] == CORPUS_DIRECTORY
                    unused = [] if is_corpus_used else [self.path / CORPUS_DIRECTORY]
                    new_paths = [path for path in new_paths if path in unused]
                for path in new_paths:
                    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
                raise

    def record_job(self, plan: "Plan", corpus: PreparedCorpus, request: "Request") -> None:
        """Write `config.json` unless it exists, add the job's devices, and take over the run."""
        manifest = self.read_manifest() or {
            "options": plan.options,
            "chosen": [
                name
                for name, value in plan.options.items()
                if value is not None and name not in request.options.explicit
            ],
            "corpus": {
                "path": self._format_corpus_location(corpus),
                "fingerprint": corpus.fingerprint,
                "summary": corpus.format_summary(),
            },
            "start_fingerprint": plan.warm_start and plan.warm_start.fingerprint,
            "source_hash": request.source_hash,
            "versions": provenance.get_versions(),
            "commits": provenance.get_commits(),
            "machine": provenance.describe_machine(),
            "devices": [],
        }
        hardware = {"kind": plan.hardware.device_kind, "processes": plan.hardware.process_count}
        devices = hardware | plan.mesh_shape._asdict()
        if plan.model_class.job_options and manifest.setdefault("devices", [])[-1:] != [devices]:
            manifest["devices"].append(devices)
        RUN_FORMAT.write_manifest(self.path, manifest)
        self.take_ownership()

    def _format_corpus_location(self, corpus: PreparedCorpus) -> str:
        """A corpus within the run, or within the run's sweep, moves with it."""
        sweep_path, corpus_path = self.path.parent.parent, corpus.path.absolute()
        is_in_sweep = SWEEP_FORMAT.has_manifest(sweep_path) and corpus_path.is_relative_to(
            sweep_path
        )
        if corpus_path == self.path / CORPUS_DIRECTORY or is_in_sweep:
            return corpus_path.relative_to(self.path, walk_up=True).as_posix()
        return corpus.name

    def take_ownership(self) -> None:
        """On an object store, which has no locks, become the only job that may upload."""
        if self._mirror:
            self._mirror.write_remote_text(LOCK_FILE, self._job_id)
            self.upload_changes()

    def upload_changes(self) -> None:
        """Update the object store, if there is one, or raise `UserError` if another job owns it."""
        if self._mirror:
            if self._mirror.read_remote_text(LOCK_FILE) != self._job_id:
                raise UserError(f"another job has taken over {self.name}, so this one stops")
            self._mirror.upload_changes(COMMIT_FILES)

    def export_vectors(self, vectors: Vectors, tables: Mapping[str, np.ndarray]) -> None:
        """Write `vocabulary.tsv`, `vectors.bin`, and last `model.safetensors` with `tables`."""
        assert vectors.counts is not None
        with (
            write_atomically(self.path / "vocabulary.tsv") as temporary_path,
            temporary_path.open("w", encoding="utf-8", newline="") as file,
        ):
            rows = zip(map(escape_spreadsheet_text, vectors), vectors.counts.tolist(), strict=True)
            csv.writer(file, delimiter="\t", lineterminator="\n").writerows(rows)
        try:
            save_word2vec(vectors, self.path / "vectors.bin")
        except UserError as error:
            log.warning("%s holds the vectors, but there is no vectors.bin: %s", MODEL_FILE, error)
        save_model(vectors, self.path / MODEL_FILE, tables)
        self.upload_changes()
