"""Refit the numbers in `clusterlab/selection/weights.json`.

    python -m benchmarks.selection.fit LABELED BATTERY PUBLIC [--stages ...] [--cache DIRECTORY]

Each stage depends on the earlier ones. `boundaries` and `tendency` read only simulated tables.
`ranking` also reads the three directories (see `corpus`), prints the ablation of its features, and
cross-validates whole analyses. With `--development`, it leaves out the test third of LABELED.
"""

import argparse
import json
import pickle
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from benchmarks.selection import corpus, fit_boundaries, fit_ranking, fit_tendency, quality
from clusterlab.selection import model

_STAGES = ("boundaries", "ranking", "tendency")


def save_weights(sections: dict[str, Any]) -> None:
    """Replace these `sections` of the weights file, rounded and with one entry per line."""
    rounded = json.loads(json.dumps(sections), parse_float=lambda text: round(float(text), 4))
    entries = (
        f' "{name}": {{\n'
        + ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in section.items())
        + "\n }"
        for name, section in (model.load_weights() | rounded).items()
    )
    model.WEIGHTS_FILE.write_text("{\n" + ",\n".join(entries) + "\n}\n", encoding="utf-8")
    model.load_weights.cache_clear()


def collect_cached(cache: Path | None, case: corpus.Case) -> list[fit_ranking.CandidateList]:
    if cache is None:
        return fit_ranking.collect_lists(case)
    if not (path := cache / f"{case.source} {case.name}.pickle").exists():
        path.write_bytes(pickle.dumps(fit_ranking.collect_lists(case)))
    return pickle.loads(path.read_bytes())


def run_ranking_stage(arguments: argparse.Namespace) -> None:
    test_families = corpus.select_test_families(arguments.labeled)
    excluded = test_families if arguments.development else set()
    scored = [*corpus.load_labeled(arguments.labeled), *corpus.load_battery(arguments.battery)]
    cases = chain(
        scored,
        corpus.load_subsets(arguments.labeled),
        corpus.load_labeled(arguments.public, "public"),
        corpus.simulate_groups(6, arguments.seed + 2),
    )
    cases_to_fit = (case for case in cases if case.family not in excluded)
    collect = partial(collect_cached, arguments.cache)
    lists = list(chain.from_iterable(corpus.map_in_processes(collect, cases_to_fit)))
    save_weights(fit_ranking.fit_coefficients(lists))
    print("Score lost without each feature:", fit_ranking.ablate_features(lists).round(4), sep="\n")
    folds = fit_ranking.fit_folds(lists)
    tasks = [
        (case, folds[fit_ranking.get_fold(case.family)])
        for case in scored
        if case.family not in excluded
    ]
    print("Cross-validated:")
    quality.print_scores(tasks, test_families)


def main() -> None:
    parser = argparse.ArgumentParser(description="Refit the automatic choice and the verdict.")
    for name in ("labeled", "battery", "public"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--stages", nargs="+", choices=_STAGES, default=_STAGES)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="a directory for the candidates' features")
    arguments = parser.parse_args()
    if "boundaries" in arguments.stages:
        save_weights({"boundary": fit_boundaries.fit_network(arguments.seed + 1)})
    if "ranking" in arguments.stages:
        run_ranking_stage(arguments)
    if "tendency" in arguments.stages:
        save_weights({"tendency": fit_tendency.fit_thresholds(arguments.seed + 3)})
        save_weights({"power": fit_tendency.fit_power(arguments.seed + 4)})


if __name__ == "__main__":
    main()
