"""Hold the train state on the devices, and advance it with a compiled program."""

import jax
import numpy as np
from jax.sharding import NamedSharding
from jaxtyping import Array, Float

from w2vjax.runtime import release_freed_memory, use_huge_pages
from w2vjax.training.mesh import REPLICA
from w2vjax.training.program import PER_REPLICA, REPLICATED, Program
from w2vjax.training.schedules import compute_learning_rates
from w2vjax.training.state import State, gather_optimizers, gather_parameters
from w2vjax.training.step import RoundInputs


class Trainer:
    """Runs rounds. In a round, each replica trains on its own batch, and then some rows merge.

    Args:
        program: The compiled functions.
        state: The state on the program's mesh. The trainer donates it to the next round.
    """

    def __init__(self, program: Program, state: State) -> None:
        self.program, self.state = program, state
        parts, mesh = program.parts, program.mesh
        self.batches, self.replicas = parts.batches, mesh.shape[REPLICA]
        self.local_replicas = [
            replica
            for replica, devices in enumerate(mesh.devices)
            if any(device.process_index == jax.process_index() for device in devices)
        ]
        self.learning_rates = compute_learning_rates(parts.config, len(self.batches))
        self.widths = {name: table.width for name, table in parts.tables.items()}
        self._constants = jax.device_put(parts.constants, NamedSharding(mesh, REPLICATED))
        self._key_data = np.random.SeedSequence(parts.config.seed).generate_state(2)
        self._is_state_shared = True

    def run_round(self, local_batches: np.ndarray, first_batch: int) -> Float[Array, "replicas 2"]:
        """Start the round that begins at batch `first_batch`, without waiting for it.

        Args:
            local_batches: The batches of `local_replicas`, stacked.
            first_batch: The index of replica 0's batch.

        Returns:
            The loss and weight of one step of each replica.
        """
        program = self.program
        batches = jax.make_array_from_process_local_data(
            NamedSharding(program.mesh, PER_REPLICA),
            local_batches,
            (self.replicas, *local_batches.shape[1:]),
        )
        inputs = RoundInputs(
            self._key_data, np.int32(first_batch), self.learning_rates[first_batch]
        )
        self.state, loss_sample = program.train_round(self.state, batches, self._constants, inputs)
        if program.sync_replicas:
            round_index = first_batch // self.replicas
            row_ids = {k: x.sample_rows(round_index) for k, x in program.merge_schedules.items()}
            self.state, _ = program.sync_replicas(self.state, row_ids)
        if self._is_state_shared:
            # On a CPU, a round copies a state that the host has read, so its pages are new.
            jax.tree.map(use_huge_pages, self.state)
            self._is_state_shared = False
        return loss_sample

    def share_state(self) -> State:
        """Return the state on the mesh, for the host to read before the next round."""
        self._is_state_shared = True
        return self.state

    def take_snapshot(self) -> State:
        """Return the parameters that `finalize_state` would give now. No replica changes."""
        return gather_parameters(self.state, self.widths)

    def finalize_state(self) -> State:
        """Merge every row, and move the resulting state to the host. No round may follow."""
        schedules = self.program.merge_schedules
        if self.program.sync_replicas:
            for index in range(max(schedule.chunk_count for schedule in schedules.values())):
                row_ids = {name: schedule.get_chunk(index) for name, schedule in schedules.items()}
                self.state, _ = self.program.sync_replicas(self.state, row_ids)
        self.state = self.state._replace(bases={})
        parameters, optimizers = self.take_snapshot(), gather_optimizers(self.state)
        del self.state
        release_freed_memory()
        return State(parameters.tables, parameters.dense, *optimizers, {})
