"""What every loader returns, and all that a notebook sees."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from omics_lib.gene_sets import GeneSets
from omics_lib.labels import is_member, look_up_symbols
from omics_lib.preprocessing.rescale import Rescaled, rescale
from omics_lib.preprocessing.scales import Scale

Kind = Literal["simulated", "embedded", "companion", "paper", "own"]
Options = Mapping[str, Any]


@dataclass(frozen=True)
class Layer:
    """One assay's values, and the design of its samples. Every Series of labels is indexed by sample."""

    values: pd.DataFrame
    scale: Scale
    scale_reason: str = "as the data set defines it"
    genes: pd.Series | None = None  # probe to gene, many to many, when the rows are probes
    peaks: Mapping[str, pd.Series] | None = None
    coverage: pd.DataFrame | None = None  # the reads behind each methylated fraction, where they are known
    spike_ins: pd.DataFrame | None = None  # rows such as ERCC-00002, set aside from the genes
    controls: pd.DataFrame | None = None
    detection: pd.DataFrame | None = None
    shares_arrays: bool = False  # profiles that are ratios of the same arrays are not replicates
    sheet: pd.DataFrame = field(default_factory=pd.DataFrame)  # the sample sheet's row for each column of the values
    groups: pd.Series | None = None
    subjects: pd.Series | None = None
    replicates: pd.Series | None = None
    tissues: pd.Series | None = None
    is_control: pd.Series | None = None
    blocks: pd.Series | None = None  # relabelling stays within these
    covariates: pd.DataFrame | None = None  # a model adjusts for these, which include the blocks' own columns

    @property
    def gene_ids(self) -> pd.Index:
        """The genes that the rows measure."""
        return self.values.index if self.genes is None else pd.Index(self.genes).unique()


@dataclass(frozen=True)
class Study:
    """A chapter's inputs.

    Attributes
    ----------
    layers
        ``"expression"``, and ``"methylation"`` where there is some.
    samples
        The sample sheet, indexed by sample.
    annotation
        Other names of each gene. The first column is the one shown.
    gene_sets
        Collections by name.
    truth
        What a simulation planted: lists of genes or samples, by name.
    published, published_genes
        The paper's figures (``quantity`` and ``value``, by key), and its table of genes if it has one.
    settings
        The parameters in force: the user's, else the data set's, else the default.
    notes
        What was set aside, merged or assumed on the way in.
    infers_subjects
        Whether experimental units that the user has not named are inferred. An empty ``subject_column`` stops that.
    redesign
        From other settings of the samples and the design to the study that they give. It reads no file again.
    """

    title: str
    kind: Kind
    origin: str
    layers: Mapping[str, Layer]
    samples: pd.DataFrame
    annotation: pd.DataFrame | None = None
    gene_sets: Mapping[str, GeneSets] = field(default_factory=dict)
    edges: pd.DataFrame | None = None
    traits: pd.DataFrame | None = None
    truth: Mapping[str, pd.Index] = field(default_factory=dict)
    published: pd.DataFrame | None = None
    published_genes: pd.DataFrame | None = None
    settings: Options = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    infers_subjects: bool = True
    redesign: Callable[[Options], Study] | None = None

    def rescale(self, assay: str = "expression", **options: Any) -> Rescaled:
        """Filter and normalise one assay with :func:`rescale`, as ``min_count`` and ``normalise`` specify."""
        layer = self.layers[assay]
        use_spike_ins = self.settings.get("normalise") == "spike_ins"
        defaults = {
            "min_count": self.settings.get("min_count", 10),
            "spike_ins": layer.spike_ins if use_spike_ins else None,
            "coverage": layer.coverage,
            "tmm": layer.scale == "counts",  # other values were normalised on loading
        }
        return rescale(layer.values, layer.scale, **defaults | options)

    def names(self, genes: pd.Index) -> pd.Series:
        """Each gene's symbol, or its id if it has none."""
        return look_up_symbols(genes, None if self.annotation is None else self.annotation.iloc[:, 0])

    def named(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table of genes with their symbols in front, where there are any."""
        if self.annotation is None or not is_member(table.index, self.annotation.index).any():
            return table
        return table.assign(symbol=self.names(table.index))[["symbol", *table.columns]]

    def __repr__(self) -> str:
        sizes = (f"{name} {len(layer.values):,} × {layer.values.shape[1]}" for name, layer in self.layers.items())
        return f"{self.title} ({self.kind} data): {', '.join(sizes)}"
