"""Find the words whose meaning changed between early and late State of the Union addresses.

    python examples/meaning_change.py runs/change

This trains on the addresses up to 1900 and on those from 1946, and aligns the two spaces. Small
corpora are noisy, so as a control it does the same with alternate addresses of both periods.
docs/benchmarks.md has the results.
"""

import json
import lzma
from pathlib import Path

import numpy as np
import tyro

import w2vjax
from w2vjax.cli.main import main as run_command
from w2vjax.corpus import STATE_OF_THE_UNION
from w2vjax.vectors import align


def main(
    out: tyro.conf.Positional[Path],
    candidates: int = 1500,
    topn: int = 12,
    epochs: int | None = None,
) -> None:
    """Train four runs in the directory `out`, and compare the `candidates` most frequent words."""
    with lzma.open(STATE_OF_THE_UNION, "rt", encoding="utf-8") as lines:
        addresses = [json.loads(line) for line in lines]
    early = [address["text"] for address in addresses if address["year"] <= 1900]
    late = [address["text"] for address in addresses if address["year"] >= 1946]
    corpora = {
        "early": early,
        "late": late,
        "even": (early + late)[::2],
        "odd": (early + late)[1::2],
    }
    runs = {name: w2vjax.train(texts, out / name, epochs=epochs) for name, texts in corpora.items()}

    flags = [f"--candidates={candidates}", f"--topn={topn}"]
    run_command(["align", str(out / "early"), str(out / "late"), *flags])
    words = set.intersection(*(set(vectors.index_to_key[:candidates]) for vectors in runs.values()))
    print(f"\nCosines after alignment, of the {len(words)} words that are frequent in all four")
    for source, target in ("early", "late"), ("even", "odd"):
        alignment = align(runs[source], runs[target], [(word, word) for word in sorted(words)])
        cosines = [cosine for _, cosine in alignment.moved()]
        print(f"{source} to {target}: median {np.median(cosines):.2f}, lowest {min(cosines):.2f}")


if __name__ == "__main__":
    tyro.cli(main)
