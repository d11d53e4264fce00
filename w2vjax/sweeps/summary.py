"""Group a sweep's runs into settings, and assign each setting its baseline."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from w2vjax.errors import UserError
from w2vjax.sweeps.directory import Run
from w2vjax.sweeps.estimates import Estimate, compute_mean, estimate_difference
from w2vjax.sweeps.scoring import DEFAULT_SCORES, compute_stability
from w2vjax.sweeps.settings import Options, format_label


@dataclass(eq=False)
class Setting:
    """The runs that differ only in their seed."""

    options: Options
    """The options that vary over the sweep. One that this setting does not have is None."""
    runs: list[Run] = field(repr=False)
    results: list[dict[str, Any]] = field(repr=False)
    """The results of the finished runs."""
    baseline: "Setting | None" = field(default=None, repr=False)

    @property
    def name(self) -> str:
        """`options` as a label, such as `dim=50 window=2`."""
        return format_label(self.options)

    def get_values(self, score: str) -> list[float | None]:
        """Return the value of `score` for each finished seed."""
        return [result["scores"].get(score) for result in self.results]

    def estimate_score(self, score: str) -> Estimate:
        """Return the mean of `score` over seeds, with its interval."""
        return Estimate.from_sample(self.get_values(score))

    def estimate_difference(self, score: str) -> Estimate:
        """Return the mean of `score` minus that of the baseline, with its interval."""
        baseline_values = self.baseline.get_values(score) if self.baseline else []
        return estimate_difference(self.get_values(score), baseline_values)

    def get_coverage(self, score: str) -> float | None:
        """Return the percentage of the items of the benchmark `score` that could be answered."""
        return compute_mean(result["coverage"].get(score) for result in self.results)

    @property
    def seconds(self) -> float | None:
        """The mean training time."""
        return compute_mean(result["seconds"] for result in self.results)

    @property
    def words_per_second(self) -> float | None:
        """The mean training speed."""
        return compute_mean(result["words_per_second"] for result in self.results)

    @property
    def stability(self) -> float | None:
        """The percentage of a word's nearest neighbors that two seeds share."""
        return compute_stability([result["neighbours"] for result in self.results])


def group_runs(runs: Sequence[Run], get_result: Callable[[Run], dict[str, Any]]) -> list[Setting]:
    """Return the settings of `runs` in order, with `get_result(run)` for each finished run."""
    groups: dict[frozenset[Any], list[Run]] = {}
    for run in runs:
        key = frozenset(item for item in run.options.items() if item[0] != "seed")
        groups.setdefault(key, []).append(run)

    def is_varied(name: str) -> bool:
        return len({run.options.get(name) for run in runs if name not in run.ignored}) > 1

    # A default that follows from another option, as the learning rate does, is not shown.
    requested = dict.fromkeys(name for run in runs for name in run.requested if name != "seed")
    names = list(filter(is_varied, requested))
    return [
        Setting(
            {name: group[0].options.get(name) for name in names},
            group,
            [get_result(run) for run in group if run.is_finished],
        )
        for group in groups.values()
    ]


def list_scores(settings: Sequence[Setting], key: str = "scores") -> list[str]:
    """Return the names under `key` in any result of `settings`: all scores, or only `metrics`."""
    names = (name for x in settings for result in x.results for name in result.get(key, ()))
    return list(dict.fromkeys([*(DEFAULT_SCORES if key == "scores" else ()), *names]))


def assign_baselines(settings: list[Setting], options: Mapping[str, Any] | None) -> None:
    """Give each setting the closest of those that have `options`, or else the first with results.

    Raises:
        UserError: No setting has `options`.
    """
    if not options:
        baselines = ([setting for setting in settings if setting.results] or settings)[:1]
    else:
        baselines = [
            setting
            for setting in settings
            if all(setting.runs[0].options.get(name) == value for name, value in options.items())
        ]
        if not baselines:
            label = format_label(options)
            raise UserError(f"no setting has --baseline {label}: try {settings[0].name}")
    for setting in settings:
        if setting not in baselines:
            distances = [len(setting.options.items() - x.options.items()) for x in baselines]
            setting.baseline = baselines[distances.index(min(distances))]
