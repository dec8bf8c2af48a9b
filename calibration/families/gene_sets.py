"""The gene set test, and over-representation in the lists of up- and down-regulated genes."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

import omics_lib as ol
from calibration.cohorts import Cohort, load_background
from calibration.trials import Measure, Outcomes, Trial, define_false_positive_rate, define_power, is_significant
from omics_lib.datasets.backgrounds import load_mouse_backgrounds
from omics_lib.datasets.public import load_public_study
from omics_lib.linear_algebra import normalise_rows
from omics_lib.study.organisms import load_builtin_gene_sets

COEXPRESSED_SETS, GO_SETS = "sets of genes that are really co-expressed", "human GO"
SET_TEST, OVER_REPRESENTATION = "Gene set test", "Over-representation in the up and down lists"
CAMERA = "The competitive half of the gene set test alone, as cameraPR, which the book does not rely on"
BETWEEN_SUBJECTS = "Gene set test between subjects, with a random effect"
ALL_TISSUES = "mouse, all tissues"
_SET_COUNT = 300


def define_null_measure(check: str, collection: str) -> Measure:
    description = f"finds some term between random groups, among {collection}"
    return define_false_positive_rate(check, description, is_significant, max_value=None if check == CAMERA else 0.08)


@cache
def load_pooled_background(background: str) -> Cohort:
    """Load ``background`` as one class. For ten mice a group, the four tissues are pooled with equalised means."""
    if background == ALL_TISSUES:
        x = load_mouse_backgrounds()[background]
        return Cohort(2**x, "linear", pd.Series(background, x.columns))
    cohort = load_background(background)
    return replace(cohort, classes=pd.Series(background, cohort.classes.index))


@cache
def build_coexpressed_sets(background: str) -> ol.GeneSets:
    """Return sets of the 10 to 200 genes that correlate best with a random gene, over all of ``background``."""
    cohort = load_pooled_background(background)
    x = ol.rescale(cohort.values, cohort.scale).complete().log
    rng, unit_rows = np.random.default_rng(0), normalise_rows(x.to_numpy())
    neighbours = np.argsort(-unit_rows[rng.choice(len(x), _SET_COUNT, replace=False)] @ unit_rows.T, axis=1)
    set_sizes = rng.choice([10, 20, 50, 100, 200], _SET_COUNT)
    return ol.GeneSets({f"set {index}": x.index[neighbours[index, :size]] for index, size in enumerate(set_sizes)})


@cache
def load_human_orthologs() -> pd.Series:
    return pd.DataFrame(load_public_study("mouse_ageing").annotation)["human_symbol"]


def compute_q_values(
    x: ol.Rescaled, groups: pd.Series, sets: ol.GeneSets, symbols: pd.Series | None
) -> dict[str, pd.Series]:
    """Return the terms' adjusted P values under each check."""
    result = ol.differential(x, groups)
    options = {"background": result.table.index, "annotation": symbols, "min_size": 5, "max_size": 500}
    enriched = [ol.enrich(genes, sets, **options)["q_value"] for genes in (result.up(), result.down()) if len(genes)]
    terms = ol.gene_set_test(x, groups, sets, annotation=symbols)
    return {
        SET_TEST: terms["q_value"],
        OVER_REPRESENTATION: pd.concat([*enriched, pd.Series([1.0])]),
        CAMERA: pd.Series(ol.benjamini_hochberg(terms["competitive_p"]), terms.index),
    }


def measure_set_tests(background: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    """Test random groups, before and after doubling the genes of one set. Only the mouse genes have GO terms."""
    cohort = load_pooled_background(background)
    groups = pd.Series(np.repeat(["a", "b"], group_size), cohort.draw_samples(rng, {background: 2 * group_size}).index)
    x = cohort.normalise_samples(groups.index)
    if background.startswith("mouse"):
        collection, sets, symbols = GO_SETS, ol.human_go(), load_human_orthologs()
    else:
        collection, sets, symbols = COEXPRESSED_SETS, build_coexpressed_sets(background), None
    null_q_values = compute_q_values(x, groups, sets, symbols)

    set_sizes = pd.Series(sets.matrix.sum(axis=1), sets.terms)[null_q_values[SET_TEST].index]
    term = rng.choice(set_sizes.index[set_sizes >= 20].sort_values())
    ids = x.given.index if symbols is None else symbols.reindex(x.given.index)
    planted = ol.rescale(x.given * 2.0 ** np.outer(ids.isin(sets[term]), groups == "b"), cohort.scale)

    outcomes = {}
    description = f"finds a term whose genes were all planted twofold higher, among {collection}"
    for check, q_values in compute_q_values(planted, groups, sets, symbols).items():
        outcomes[define_null_measure(check, collection)] = null_q_values[check].min()
        term_q_value = q_values[q_values.index == term].to_numpy().min(initial=1)
        outcomes[define_power(check, description, is_significant)] = term_q_value
    return outcomes


@cache
def load_mouse_study() -> tuple[ol.Study, ol.Rescaled]:
    study = load_public_study("mouse_ageing")
    return study, ol.rescale(study.layers["expression"].values, "counts")


def measure_between_subjects(background: str, group_size: int, rng: np.random.Generator) -> Outcomes:
    """Assign whole mice to random groups, with four tissues each and the mouse as a random effect."""
    study, x = load_mouse_study()
    animals = rng.permutation(sorted(set(study.samples["animal"])))
    groups = np.where(study.samples["animal"].isin(animals[:group_size]), "a", "b")
    designs = ol.comparisons(study.samples.assign(group=groups), "~ tissue + group + (1 | animal)", contrasts=["group"])
    model = ol.fit_model(x, designs)
    return {
        define_null_measure(BETWEEN_SUBJECTS, name): ol.gene_set_test(
            model, designs["b vs a"], sets, annotation=study.annotation
        )["q_value"].min()
        for name, sets in load_builtin_gene_sets().items()
    }


TRIALS = [
    *(Trial(measure_set_tests, "yeast snf2", size, 60, test_iterations=int(size == 5)) for size in (3, 5, 10)),
    *(Trial(measure_set_tests, "Golub ALL-B", size, 60, test_iterations=10 if size == 5 else 0) for size in (3, 5, 9)),
    *(
        Trial(measure_set_tests, name, size, 25, test_iterations=0)
        for name in ("mouse cortex", "mouse lung")
        for size in (3, 5)
    ),
    Trial(measure_set_tests, ALL_TISSUES, 10, 25, test_iterations=0),
    Trial(measure_between_subjects, "mouse, four tissues each", 5, 30, test_iterations=0),
]
