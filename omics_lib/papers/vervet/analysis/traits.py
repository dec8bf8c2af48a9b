"""The modules against the subjects' traits, in a study and in the stored run on mice."""

from dataclasses import dataclass

import pandas as pd

from omics_lib.decomposition.modules.traits import cluster_subjects, trait_association, trait_families
from omics_lib.io.results import read_result
from omics_lib.paths import DATA_DIRECTORY
from omics_lib.study.study import Study
from omics_lib.thresholds import SIGNIFICANCE_LEVEL

MOUSE_RESULTS_DIRECTORY = DATA_DIRECTORY / "results" / "mouse_ageing"


@dataclass(frozen=True)
class TraitTests:
    """Each module against each trait.

    Attributes
    ----------
    profiles, traits
        Subjects by modules, the mean eigengene over tissues; and subjects by traits, the ``clusters`` included.
    clusters
        For each family of traits, the subjects in two clusters.
    table
        The result of :func:`~omics_lib.trait_association`.
    significant
        Its significant rows, smallest P first, without those that repeat one through a derived trait.
    """

    profiles: pd.DataFrame
    traits: pd.DataFrame
    clusters: dict[str, pd.Series]
    table: pd.DataFrame
    significant: pd.DataFrame


def run_trait_tests(study: Study, eigengenes: pd.DataFrame, *, q: float, seed: int) -> TraitTests:
    """Test each module's eigengene against each trait and each clustering of traits, with the subject as the unit."""
    layer, profiles = study.layers["expression"], eigengenes.groupby(level=0).mean()
    assert study.traits is not None
    families = trait_families(study.traits)
    clusters = {f"{name} cluster": cluster_subjects(table) for name, table in families.items() if table.shape[1] > 1}
    traits = study.traits.assign(**clusters)
    covariates = None if layer.covariates is None else layer.covariates.groupby(layer.subjects).first()
    table = trait_association(profiles, traits, covariates=covariates, q=q, seed=seed)
    return TraitTests(profiles, traits, clusters, table, select_significant_associations(table, q))


def select_significant_associations(table: pd.DataFrame, q: float) -> pd.DataFrame:
    """Return the rows that are significant at ``q``, counting a trait and those derived from it once for a module."""
    rows = table[table["q_value"] < q].reset_index()
    return rows[~rows.assign(trait=rows["same_as"].fillna(rows["trait"])).duplicated(["module", "trait"])]


def load_mouse_results(q: float = SIGNIFICANCE_LEVEL) -> dict[str, pd.DataFrame]:
    """Read the stored tables of the run on ``mouse_ageing``, by name. ``traits`` has only its significant rows."""
    tables = {path.stem: read_result(path) for path in MOUSE_RESULTS_DIRECTORY.glob("*.tsv")}
    return tables | {"traits": select_significant_associations(tables["traits"], q)}
