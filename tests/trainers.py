"""Build a trainer without a run directory."""

import jax

from w2vjax.training.program import compile_program, split_model, trace_program
from w2vjax.training.state import replicate_state
from w2vjax.training.trainer import Trainer


def create_trainer(model, corpus, mesh_shape, static_steps=None):
    parts, state = split_model(model, corpus, model.config)
    mesh = mesh_shape.create_mesh(jax.devices())
    program = compile_program(trace_program(parts, state, mesh, static_steps))
    return Trainer(program, replicate_state(state, program.abstract_state))
