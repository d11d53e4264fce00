"""`w2vjax plan`: compile a run without starting it, and report its memory and traffic."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import jax

from w2vjax.models.initializers import use_abstract_tables
from w2vjax.models.seam import Model
from w2vjax.training.plan import Plan
from w2vjax.training.program import Program, compile_program, split_model, trace_program

_COLLECTIVE = re.compile(
    r"= (.*?) (?:all-(?:reduce|gather|to-all)|reduce-scatter|collective-[a-z]+)(?:-done)?\("
)
_ARRAY = re.compile(r"[a-z](\d*)\[([\d,]*)\]")


def trace_plan(plan: Plan, devices: Sequence[Any], static_steps: int | None = None) -> Program:
    """Trace the step and the replica sync that `train` would run. No table is allocated."""
    with use_abstract_tables():
        model = plan.model_class(plan.corpus, plan.config)
    parts, abstract_state = split_model(model, plan.corpus, plan.config)
    return trace_program(parts, abstract_state, plan.mesh_shape.create_mesh(devices), static_steps)


def estimate_costs(
    plan: Plan, devices: Sequence[Any], compiler_options: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """Compile `plan` for `devices`, and return the JSON-serializable report of `w2vjax plan`."""
    costs = dict.fromkeys(["workspace_bytes", "step_exchange_bytes", "sync_exchange_bytes"], 0)
    costs |= {"state_bytes": plan.table_bytes, "rounds": 0}
    if issubclass(plan.model_class, Model):
        program = compile_program(trace_plan(plan, devices), compiler_options)
        train, sync = program.train_round, program.sync_replicas
        costs = {
            "state_bytes": train.memory_analysis().argument_size_in_bytes,
            "workspace_bytes": max(_get_workspace_bytes(x) for x in (train, sync) if x),
            "step_exchange_bytes": sum(list_collective_bytes(train)),
            "sync_exchange_bytes": sum(list_collective_bytes(sync)) if sync else 0,
            "rounds": -(-len(program.parts.batches) // plan.mesh_shape.replicas),
        }
    bytes_per_device = costs["state_bytes"] + costs["workspace_bytes"]
    available_bytes = plan.hardware.memory_bytes // plan.devices_sharing_memory
    return {
        "options": plan.options,
        "mesh": plan.mesh_shape._asdict() | {"kind": plan.hardware.device_kind},
        "bytes_per_device": bytes_per_device,
        **costs,
        "available_bytes": available_bytes,
        "fits": plan.is_within_memory_budget and bytes_per_device <= available_bytes,
    }


def _get_workspace_bytes(function: Any) -> int:
    memory = function.memory_analysis()
    return memory.temp_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes


def list_collective_bytes(function: jax.stages.Compiled) -> list[int]:
    """Return each collective's result size on one device. One in a loop is listed once."""
    return [
        sum(
            int(bits or 8) // 8 * math.prod(map(int, filter(None, shape.split(","))))
            for bits, shape in _ARRAY.findall(result)
        )
        for result in _COLLECTIVE.findall(function.as_text() or "")
    ]
