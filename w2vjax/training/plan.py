"""Decide everything about a run before it starts. `train` and `w2vjax plan` both call this."""

from dataclasses import dataclass
from typing import Any

from w2vjax.config import JobConfig, TrainConfig, UserOptions
from w2vjax.corpus import PreparedCorpus
from w2vjax.corpus.vocabulary import get_vocabulary_counts
from w2vjax.errors import UserError
from w2vjax.models.registry import get_model_class, get_row_multiple
from w2vjax.pipeline.loader import choose_reader
from w2vjax.training.defaults import apply_defaults, resolve_config
from w2vjax.training.mesh import (
    TABLE_MEMORY_FRACTION,
    Hardware,
    MeshShape,
    choose_mesh_shape,
    get_max_safe_replicas,
)
from w2vjax.training.optimizers import count_table_copies
from w2vjax.training.state import round_up
from w2vjax.training.warm_start import WarmStart
from w2vjax.vectors import Vectors


@dataclass(frozen=True)
class Plan:
    """A run with nothing left to choose."""

    options: dict[str, Any]
    """Every option that determines the vectors, as `config.json` records them."""
    corpus: PreparedCorpus
    """The corpus that the model sees. A warm start selects its words."""
    config: TrainConfig
    """The config that the model sees."""
    job: JobConfig
    hardware: Hardware
    mesh_shape: MeshShape
    max_safe_replicas: int
    table_bytes: int
    """On each device, with the optimizer's matrices."""
    workspace_bytes: int
    warm_start: WarmStart | None

    @property
    def model_class(self) -> Any:
        """The class that `--model` names."""
        return get_model_class(self.config.model)

    @property
    def devices_sharing_memory(self) -> int:
        """The number of devices that divide `hardware.memory_bytes` among them."""
        local_count = self.mesh_shape.device_count // self.hardware.process_count
        return local_count if self.hardware.platform == "cpu" else 1

    @property
    def _memory_budget(self) -> tuple[float, float]:
        required_bytes = (self.table_bytes + self.workspace_bytes) * self.devices_sharing_memory
        fraction = 1 if self.hardware.platform == "cpu" else TABLE_MEMORY_FRACTION
        return required_bytes, self.hardware.memory_bytes * fraction

    @property
    def is_within_memory_budget(self) -> bool:
        """Whether the tables and a step's estimated workspace fit in memory."""
        return self._memory_budget[0] <= self._memory_budget[1]

    def check_memory_budget(self) -> None:
        """Raise `UserError` unless the run `is_within_memory_budget`."""
        if self.is_within_memory_budget:
            return
        scope, hint = "", "lower --dim or --max-vocab"
        if self.hardware.platform != "cpu":
            scope, hint = " on each device", f"use more --shards, or {hint}"
        if self.workspace_bytes > self.table_bytes:
            hint = "lower --step-tokens or --max-vocab, or choose another --objective"
        required_bytes, available_bytes = self._memory_budget
        raise UserError(
            f"training needs {required_bytes / 1e9:.1f} GB of memory{scope}, and "
            f"{available_bytes / 1e9:.1f} GB is available: {hint}"
        )

    def check_vectors(self, vectors: object) -> None:
        """Raise `UserError` unless the model's result `vectors` can be stored in a run."""
        if not isinstance(vectors, Vectors) or vectors.counts is None:
            raise UserError(
                f"--model {self.config.model} must export Vectors(words, matrix, counts), with the "
                "count of each word"
            )

    def describe_mesh(self) -> str:
        """Return one line with the mesh shape and the devices."""
        shape, hardware = self.mesh_shape, self.hardware
        processes = f" in {hardware.process_count} processes" * (hardware.process_count > 1)
        return (
            f"--replicas {shape.replicas} --shards {shape.shards}, on {shape.device_count} of "
            f"{hardware.device_count} {hardware.device_kind} "
            f"device{'s' * (hardware.device_count > 1)}{processes}"
        )


def plan_run(
    options: UserOptions,
    corpus: PreparedCorpus,
    hardware: Hardware,
    warm_start: WarmStart | None = None,
) -> Plan:
    """Resolve the user's `options` for `corpus` and `hardware`. The function is pure.

    Raises:
        UserError: The model cannot learn from the corpus, or the devices cannot form the mesh.
    """
    config, job = apply_defaults(options.training), options.job
    model_class = get_model_class(config.model)
    # A warm start selects the words itself, so the model must keep them all.
    model_corpus = warm_start.select_words(corpus, config) if warm_start else corpus
    if warm_start:
        config = config.replace(min_count=1, max_vocab=None)
    get_vocabulary_counts(model_corpus, config)
    model_class.check_corpus(model_corpus, config)

    width = model_class.get_row_width(config)
    padded_width = round_up(width, get_row_multiple(model_class, config))
    table_bytes = model_class.table_bytes(model_corpus, config) * padded_width // width
    table_bytes *= 1 + count_table_copies(config)
    max_safe_replicas = get_max_safe_replicas(corpus.num_tokens, config.optimizer)
    mesh_shape = choose_mesh_shape(job, max_safe_replicas, table_bytes, hardware)

    resolved = resolve_config(options.training, corpus, mesh_shape.replicas, hardware.platform)
    config = resolved.replace(min_count=config.min_count, max_vocab=config.max_vocab)
    reader = job.reader or model_class.default_reader or choose_reader(corpus.num_tokens)
    mesh_options = {k: v for k, v in mesh_shape._asdict().items() if k in model_class.job_options}
    return Plan(
        options=corpus.config.to_dict() | resolved.to_dict() | mesh_options,
        corpus=model_corpus,
        config=config,
        job=job.replace(reader=reader, **mesh_options),
        hardware=hardware,
        mesh_shape=mesh_shape,
        max_safe_replicas=max_safe_replicas,
        table_bytes=mesh_shape.divide_table_bytes(table_bytes),
        workspace_bytes=model_class.estimate_workspace_bytes(model_corpus, config),
        warm_start=warm_start,
    )
