"""Figures of results, in one style. Each function draws on ``ax``, or on new axes, and returns the axes."""

from omics_book.plotting.barcode import plot_barcode
from omics_book.plotting.charts import plot_band, plot_bars, plot_dots, plot_lines, plot_null_distribution, plot_scatter
from omics_book.plotting.genes import (
    plot_ma,
    plot_outlier_scores,
    plot_term_bars,
    plot_term_dots,
    plot_vector_tails,
    plot_volcano,
    plot_volcano_grid,
)
from omics_book.plotting.heatmaps import (
    plot_component_associations,
    plot_gene_heatmap,
    plot_heatmap,
    plot_sample_correlation,
)
from omics_book.plotting.profiles import plot_profiles
from omics_book.plotting.samples import (
    plot_by_group,
    plot_gene_panels,
    plot_membership,
    plot_sample_bars,
    plot_sample_pca,
    sort_samples_by_group,
)
from omics_book.plotting.sets import plot_network, plot_upset
from omics_book.plotting.style import apply_style

__all__ = [
    "apply_style",
    "plot_band",
    "plot_barcode",
    "plot_bars",
    "plot_by_group",
    "plot_component_associations",
    "plot_dots",
    "plot_gene_heatmap",
    "plot_gene_panels",
    "plot_heatmap",
    "plot_lines",
    "plot_ma",
    "plot_membership",
    "plot_network",
    "plot_null_distribution",
    "plot_outlier_scores",
    "plot_profiles",
    "plot_sample_bars",
    "plot_sample_correlation",
    "plot_sample_pca",
    "plot_scatter",
    "plot_term_bars",
    "plot_term_dots",
    "plot_upset",
    "plot_vector_tails",
    "plot_volcano",
    "plot_volcano_grid",
    "sort_samples_by_group",
]
