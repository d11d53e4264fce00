"""`w2vjax plan`."""

import tempfile
from json import dumps
from pathlib import Path
from typing import Any, Literal

import jax
import tyro

from w2vjax.cli.flags import CorpusFlags, ExtraOptions, JobFlags, TrainFlags
from w2vjax.config import to_flag
from w2vjax.errors import UserError
from w2vjax.runtime import configure_jax
from w2vjax.terminal import format_table
from w2vjax.training.defaults import apply_defaults
from w2vjax.training.estimate import estimate_costs
from w2vjax.training.mesh import Hardware
from w2vjax.training.optimizers import check_optimizer
from w2vjax.training.plan import plan_run
from w2vjax.training.request import parse_request
from w2vjax.training.targets import TARGETS, get_compiler_options
from w2vjax.training.zipf_corpus import ZipfCorpus


def plan(
    corpus: tyro.conf.Positional[list[Path]],
    training: TrainFlags,
    text: CorpusFlags,
    job: JobFlags,
    target: Literal["h100", "a100"] | None = None,
    devices: int | None = None,
    zipf: tuple[int, int] | None = None,
    config: Path | None = None,
    out: str | None = None,
    json: bool = False,
    extra_options: ExtraOptions = None,
) -> None:
    """Compile a run without training, and show its options, mesh, memory and traffic.

    Args:
        corpus: Files, directories, globs, tfds:NAME, or a prepared corpus.
        target: Compile for this GPU, with 80 GB, which need not be attached. None: the attached
            devices.
        devices: The number of --target GPUs. None: one.
        zipf: TOKENS WORDS. Instead of a corpus, assume one of this size that follows Zipf's law.
        config: A TOML file of options, or a run's config.json. Flags override it.
        out: Accepted so that a train command can be planned unchanged. Nothing is written there.
        json: Print JSON.
    """
    if devices is not None and (not target or devices < 1):
        raise UserError(f"--devices {devices} needs --target, and must be at least 1")
    if zipf and (corpus or text):
        raise UserError("--zipf replaces the corpus and its options: give one or the other")
    options = training | text | job | (extra_options or {})
    request = parse_request([] if zipf else corpus or None, config, options)
    if zipf and apply_defaults(request.options.training).count_memory:
        raise UserError(
            "--zipf has no co-occurrence counts, which this --model needs: give a corpus"
        )

    job_config = request.options.job
    configure_jax((job_config.replicas or 1) * (job_config.shards or 1), use_cpu_only=bool(target))
    check_optimizer(request.options.training)
    if target:
        hardware = TARGETS[target].describe_hardware(devices or 1, job_config.processes or 1)
        mesh_devices, compiler_options = (
            TARGETS[target].create_devices(devices or 1),
            get_compiler_options(),
        )
    else:
        hardware, mesh_devices, compiler_options = (
            Hardware.from_attached_devices(),
            jax.devices(),
            None,
        )
    with tempfile.TemporaryDirectory(prefix="w2vjax-") as directory:
        prepared = ZipfCorpus(*zipf) if zipf else request.prepare_corpus(Path(directory))
        run_plan = plan_run(request.options, prepared, hardware, request.warm_start)
        report = estimate_costs(run_plan, mesh_devices, compiler_options)
    print(dumps(report, indent=2) if json else _format_report(report, run_plan.describe_mesh()))


def _format_report(report: dict[str, Any], mesh: str) -> str:
    def format_size(key: str) -> str:
        return f"{report[key] / 1e6:,.1f} MB"

    options = [[to_flag(name), str(x)] for name, x in report["options"].items() if x is not None]
    costs = [
        ["Mesh", mesh],
        ["Rounds", f"{report['rounds']:,}"],
        ["Memory for each device", format_size("bytes_per_device")],
        ["  state and batch", format_size("state_bytes")],
        ["  workspace", format_size("workspace_bytes")],
        ["  available", format_size("available_bytes")],
        ["Received in a step", f"at most {format_size('step_exchange_bytes')}"],
        ["Received in a replica sync", format_size("sync_exchange_bytes")],
        ["Fits", "yes" if report["fits"] else "no"],
    ]
    return f"{format_table(options, '<<')}\n\n{format_table(costs, '<<')}"
