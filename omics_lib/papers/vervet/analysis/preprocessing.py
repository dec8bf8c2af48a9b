"""From a study to one complete matrix for each tissue."""

from dataclasses import dataclass, replace

import pandas as pd

from omics_lib.decomposition.modules.profiles import split_tissues
from omics_lib.errors import InputError
from omics_lib.preprocessing.missing_values import impute_gene_means
from omics_lib.preprocessing.neqc import neqc, probes_to_genes
from omics_lib.preprocessing.rescale import Rescaled
from omics_lib.study.study import Study

_MIN_OBSERVED_PROPORTION = 0.7
_TOO_FEW_VALUES = "too few values in some tissue"


@dataclass(frozen=True)
class TissueData:
    """A study's expression, ready for the search.

    Attributes
    ----------
    normalised, filtered
        Genes by samples, before and after the filter on every tissue.
    matrices
        Tissue to genes by subjects. A missing value is set to the gene's mean in that tissue.
    probe_count
        The number of detected probes, or None if the rows were genes already.
    """

    normalised: Rescaled
    filtered: Rescaled
    matrices: dict[str, pd.DataFrame]
    probe_count: int | None

    @property
    def lost_most_genes(self) -> bool:
        """Whether the filter removed unusually many. It is normal for half to be unexpressed in some tissue."""
        retained_count, incomplete_count = len(self.filtered.log), (self.filtered.left_out == _TOO_FEW_VALUES).sum()
        return bool(incomplete_count > retained_count or retained_count < len(self.normalised.log) / 4)


def prepare_tissue_matrices(study: Study) -> TissueData:
    """Apply neqc, the detection filter and the probe average where their inputs exist; normalise; split by tissue."""
    layer, settings = study.layers["expression"], study.settings
    assert layer.tissues is not None
    if layer.controls is not None:
        if settings["normalise"] == "spike_ins":
            raise InputError("controls selects neqc, which quantile-normalises, so normalise cannot be spike_ins.")
        layer = replace(layer, values=neqc(layer.values, layer.controls), scale="log")
    values = layer.values
    if layer.detection is not None:
        values = values[layer.detection.reindex_like(values).mean(axis=1) < settings["detection_p"]]
    gene_layer = replace(layer, values=values if layer.genes is None else probes_to_genes(values, layer.genes))
    normalised = replace(study, layers={"expression": gene_layer}).rescale(min_count=0, tmm=settings["tmm"])
    filtered = filter_genes_by_tissue(normalised, layer.tissues, min_cpm=settings["min_cpm"])
    matrices = split_tissues(filtered.log, layer.tissues, subjects=layer.subjects)
    imputed = {tissue: impute_gene_means(x) for tissue, x in matrices.items()}
    return TissueData(normalised, filtered, imputed, None if layer.genes is None else len(values))


def filter_genes_by_tissue(normalised: Rescaled, tissues: pd.Series, *, min_cpm: float) -> Rescaled:
    """Keep the genes with values in 70% of each tissue's samples and, for counts, a mean of ``min_cpm`` in each."""
    is_incomplete = (normalised.log.notna().T.groupby(tissues).mean() < _MIN_OBSERVED_PROPORTION).any()
    is_low = (normalised.linear.T.groupby(tissues).mean() < min_cpm).any() & (normalised.depths is not None)
    is_dropped = is_incomplete | is_low
    too_low = f"a mean CPM below {min_cpm:g} in some tissue"
    reasons = is_incomplete[is_dropped].map({True: _TOO_FEW_VALUES, False: too_low})
    if (~is_dropped).sum() < 2:
        counts = " and ".join(f"{count:,} have {reason}" for reason, count in reasons.value_counts().items())
        raise InputError(f"Of {len(is_dropped):,} genes, {counts}. Lower min_cpm, or exclude a mostly blank sample.")
    tables = {name: getattr(normalised, name)[~is_dropped] for name in ("given", "linear", "log")}
    return replace(normalised, left_out=pd.concat([normalised.left_out, reasons]), **tables)
