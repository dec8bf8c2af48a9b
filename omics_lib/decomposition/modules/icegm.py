"""Gene modules that are co-expressed in several tissues."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import pandas as pd

from omics_lib.decomposition.modules.candidates import (
    Candidate,
    Fdr,
    assess_vector_bimodality,
    select_coexpressed_tails,
    select_minor_mode_tails,
)
from omics_lib.decomposition.modules.coexpression import CoexpressionTests
from omics_lib.decomposition.modules.hogsvd import Hogsvd, hogsvd
from omics_lib.decomposition.modules.nulls import (
    build_subject_panel,
    compute_permuted_eigenvalues,
    compute_sign_flip_eigenvalues,
)
from omics_lib.design.permutation import compute_permutation_p
from omics_lib.enrichment.overrepresentation import enrich
from omics_lib.gene_sets import GeneSets
from omics_lib.thresholds import SIGNIFICANCE_LEVEL
from omics_lib.validation import check_choice, check_count, check_probability

Gate = Literal["sign_flip", "bimodality"]
_MIN_COHERENCE_RATIO = 0.75


@dataclass(frozen=True)
class Modules:
    """The modules found, which may be none, and the evidence for each.

    Attributes
    ----------
    modules
        Name to genes, the most extreme first. ``V2+`` is the upper tail of vector 2. A tail that holds two
        distinct sets of genes gives ``V2+a`` and ``V2+b``. ``V2+top`` holds its top-ranked genes if they correlate with
        each other but not with the rest.
    table, candidates
        The modules kept, and every tail considered with the ``status`` that it ended with. ``quality`` is the mean
        correlation of gene pairs, and ``tissues`` are those in which the module is preserved. ``p_value`` is the
        largest of its vector's and those of the two tissues that preserve it best.
    quality, hold_p
        Candidates by tissues: the mean correlation, and the P value of the module's preservation.
    vectors
        The vectors examined: ``eigenvalue``, ``bic_gain``, the ``tail`` of the minor mode, and whether it ``passed``.
        ``p_value`` is the larger of ``sign_flip_p`` and ``shuffle_p``.
    null_eigenvalues, shuffled_eigenvalues
        The largest eigenvalue of each sign flip, and of each permutation of the subjects. If that alone would fail a
        vector, it is drawn again without the genes of the vectors that passed.
    """

    modules: dict[str, pd.Index]
    candidates: pd.DataFrame
    quality: pd.DataFrame
    hold_p: pd.DataFrame
    vectors: pd.DataFrame
    null_eigenvalues: np.ndarray
    shuffled_eigenvalues: np.ndarray
    decomposition: Hogsvd

    @property
    def table(self) -> pd.DataFrame:
        return self.candidates.loc[list(self.modules)].drop(columns="status")

    @property
    def is_preserved(self) -> pd.DataFrame:
        """Candidates by tissues: whether ``hold_p`` is significant."""
        return self.hold_p <= SIGNIFICANCE_LEVEL

    @property
    def is_significant(self) -> pd.Series:
        """By vector: whether its eigenvalue is significant under both nulls."""
        return self.vectors["p_value"] <= SIGNIFICANCE_LEVEL

    @property
    def is_bimodal(self) -> pd.Series:
        """By vector: whether two normal components fit it better than one."""
        return self.vectors["bic_gain"] > 0

    def __repr__(self) -> str:
        summary = ", ".join(f"{name} ({len(genes)} genes)" for name, genes in self.modules.items())
        return f"Modules: {summary}" if summary else "No modules"


def icegm(
    matrices: Mapping[str, pd.DataFrame] | Hogsvd,
    *,
    gate: Gate = "sign_flip",
    q: float = 0.05,
    fdr: Fdr | None = None,
    vectors: int = 12,
    min_size: int = 3,
    gene_sets: Mapping[str, Iterable[str]] | None = None,
    annotation: pd.DataFrame | None = None,
    centre: bool = True,
    flips: int = 199,
    seed: int = 0,
) -> Modules:
    """Find co-expression modules shared by tissues, in the tails of the top HO-GSVD vectors (after Wang et al. 2016).

    Parameters
    ----------
    matrices
        Tissue to genes by samples, on a log scale, or their :func:`hogsvd`. Columns that have one name in several
        tissues are one subject. If no name recurs, samples are paired by correlation, in case they share subjects.
    gate
        ``"bimodality"``, the paper's, takes one module from every bimodal vector, and finds modules in noise.
        ``"sign_flip"`` takes both tails, and requires a module to be significant under two nulls at P ≤ 0.05, in its
        eigenvalue and in at least two tissues: one keeps each tissue's own patterns, and one each gene's pattern over
        subjects. Each gene must correlate with the rest of its module, and most must be in no earlier module.
    q, fdr
        The cut-off for a gene, on the ``"tail"`` area or the ``"local"`` false discovery rate. The paper's gate
        uses the local rate unless told otherwise, and ``"sign_flip"`` the tail area.
    vectors, min_size
        The number of top real vectors to examine, and the minimum number of genes in a module.
    gene_sets, annotation
        If given, the paper's filter applies: a module needs a term enriched at q < 0.05.
    centre
        Subtract each gene's mean within each tissue before decomposing.
    flips, seed
        The number of data sets drawn under each null, and the random seed.

    Returns
    -------
    Modules

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> member = np.arange(1000)[:, None] < 20
    >>> tissues = {t: pd.DataFrame(rng.normal(size=(1000, 10)) + member * rng.normal(0, 4, 10)) for t in "abc"}
    >>> icegm(tissues).table[["tissues", "shared_by_all"]].to_dict("index")
    {'V1+': {'tissues': 'a, b, c', 'shared_by_all': True}}
    """
    check_choice("gate", gate, get_args(Gate))
    check_choice("fdr", fdr or "tail", get_args(Fdr))
    check_probability("q", q)
    check_count("flips", flips, 19)
    check_count("min_size", min_size, 2)
    result = matrices if isinstance(matrices, Hogsvd) else hogsvd(matrices, centre=centre)
    panel = build_subject_panel(result.matrices, np.float32)  # enough for the nulls, in half the memory
    rng, strict = np.random.default_rng(seed), gate == "sign_flip"
    flip_null = compute_sign_flip_eigenvalues(result.bases, flips, rng)
    permutation_null = compute_permuted_eigenvalues(panel, flips, rng)
    top_vectors, tests = assess_vector_bimodality(result, vectors), CoexpressionTests(panel)

    def find_candidate_modules(tested: pd.DataFrame) -> list[Candidate]:
        passed = tested[tested["passed"]]
        if strict:
            tails = select_coexpressed_tails(result.vectors[passed.index], tests, fdr or "tail", q, min_size)
        else:
            tails = select_minor_mode_tails(result, passed, fdr or "local", q)
        return [tail for tail in tails if len(tail.genes) >= min_size]

    tested = _test_eigenvalues(top_vectors, flip_null, permutation_null, strict)
    candidates = find_candidate_modules(tested)
    candidate_genes = list({gene for tail in candidates for gene in tail.genes})
    passes_flips_only = (tested["sign_flip_p"] <= SIGNIFICANCE_LEVEL) & (tested["shuffle_p"] > SIGNIFICANCE_LEVEL)
    if strict and passes_flips_only.any() and 0 < len(candidate_genes) < len(panel.values):
        # A strong module's genes stay correlated across tissues when permuted, which inflates the null for weak ones.
        remaining = replace(panel, values=np.delete(panel.values, candidate_genes, axis=0))
        remaining_null = compute_permuted_eigenvalues(remaining, flips, rng)
        permutation_null = np.minimum(np.sort(permutation_null), np.sort(remaining_null))
        tested = _test_eigenvalues(top_vectors, flip_null, permutation_null, strict)
        candidates = find_candidate_modules(tested)
    names, rows = pd.Index([tail.name for tail in candidates], name="module"), [tail.genes for tail in candidates]
    quality = pd.DataFrame(map(tests.compute_mean_correlations, rows), names, panel.tissues, float)
    hold_p = pd.DataFrame(tests.compute_preservation_p(rows, flips, rng), names, panel.tissues)
    table = _tabulate_candidate_modules(candidates, tested, quality, hold_p)
    genes = {tail.name: result.vectors.index[tail.genes] for tail in candidates}
    rejections = _explain_rejected_modules(genes, hold_p, table["quality"]) if strict else {}
    if gene_sets is not None:
        sets = gene_sets if isinstance(gene_sets, GeneSets) else GeneSets(gene_sets)
        for name in genes.keys() - rejections.keys():
            terms = enrich(genes[name], sets, background=result.vectors.index, min_size=3, annotation=annotation)
            if not (terms["q_value"] < SIGNIFICANCE_LEVEL).any():
                rejections[name] = "no enriched term"
    return Modules(
        modules={name: members for name, members in genes.items() if name not in rejections},
        candidates=table.assign(status=[rejections.get(name, "kept") for name in genes]),
        quality=quality,
        hold_p=hold_p,
        vectors=tested,
        null_eigenvalues=flip_null,
        shuffled_eigenvalues=permutation_null,
        decomposition=result,
    )


def _test_eigenvalues(
    vectors: pd.DataFrame, flip_null: np.ndarray, permutation_null: np.ndarray, strict: bool
) -> pd.DataFrame:
    """Compare each eigenvalue with the largest of each null data set, which controls the family-wise error rate."""
    observed = 0.9999 * vectors["eigenvalue"]  # the nulls are in single precision
    sign_flip_p = [compute_permutation_p(value, np.r_[value, flip_null]) for value in observed]
    shuffle_p = [compute_permutation_p(value, np.r_[value, permutation_null]) for value in observed]
    p_values = np.maximum(sign_flip_p, shuffle_p)
    passed = (vectors["bic_gain"] > 0) & ((p_values <= SIGNIFICANCE_LEVEL) | (not strict))
    return vectors.assign(sign_flip_p=sign_flip_p, shuffle_p=shuffle_p, p_value=p_values, passed=passed)


def _tabulate_candidate_modules(
    candidates: list[Candidate], vectors: pd.DataFrame, quality: pd.DataFrame, hold_p: pd.DataFrame
) -> pd.DataFrame:
    rows = [(tail.vector, tail.tail, len(tail.genes)) for tail in candidates]
    table, preserved = pd.DataFrame(rows, hold_p.index, ["vector", "tail", "size"]), hold_p <= SIGNIFICANCE_LEVEL
    source_vectors = vectors.loc[table["vector"]].set_axis(table.index)
    return table.assign(
        eigenvalue=source_vectors["eigenvalue"],
        p_value=np.maximum(source_vectors["p_value"], np.sort(hold_p)[:, 1]),
        quality=quality.mean(axis=1),
        tissues=[", ".join(map(str, preserved.columns[row])) for row in preserved.to_numpy()],
        shared_by_all=preserved.all(axis=1),
    )


def _explain_rejected_modules(
    candidates: Mapping[str, pd.Index], hold_p: pd.DataFrame, quality: pd.Series
) -> dict[str, str]:
    """Return why each rejected candidate fails. The vectors are not orthogonal, so a module can recur on several."""
    reasons: dict[str, str] = {}
    accepted: dict[str, pd.Index] = {}
    for name, genes in candidates.items():
        overlaps = {other: genes.isin(module) for other, module in accepted.items()}
        if (hold_p.loc[name] <= SIGNIFICANCE_LEVEL).sum() < 2:
            reasons[name] = "held by fewer than two tissues"
        elif overlaps and np.any([*overlaps.values()], axis=0).mean() > 0.5:
            reasons[name] = f"repeats {max(overlaps, key=lambda other: overlaps[other].sum())}"
        else:
            for other in list(accepted):  # an earlier vector may have captured only a subset of this module
                if accepted[other].isin(genes).mean() > 0.5 and quality[name] > _MIN_COHERENCE_RATIO * quality[other]:
                    reasons[other] = f"part of {name}"
                    del accepted[other]
            accepted[name] = genes
    return reasons
