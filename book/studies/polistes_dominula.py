# %% [markdown]
# # A sister species: what do more wasps show?
#
# *Polistes dominula* is a close relative of the paper's wasp. Favreau, Geist et al. published counts of the same genes
# for the brains of twelve queens and twelve workers.

# %%
from omics_book import plotting

wasps = analysis.load_wasp_results()
genes = moderated.discoveries(q)

# %% [markdown]
# ## What could the paper's design detect?
#
# We drew random subsets of these wasps and analysed each from the start. The subsets overlap, and the castes of the
# paper's species may differ by more or less, so this is a guide and not that study's exact power.

# %%
sections.show_wasp_subsample_power(report, wasps)
report.assert_claim(
    component_evidence.verdict == evidence["expression"].verdict == ol.Verdict.SUPPORTED
)
report.show_answer(
    f"{len(moderated.up(q)):,} genes are higher in queens than in workers, and {len(moderated.down(q)):,} are lower.",
    f"Component {selection.search.best} is associated with caste (P = {selection.group_p:.2g}). The rule selects "
    f"{len(selection.outliers)} outliers on it, of which {selection.outliers.isin(genes).sum()} are among those genes.",
    evidence="Yes. Permuted labels seldom give as many genes (P = "
    f"{evidence['expression'].permutation_test.p_value:.2g}). "
    f"But they give about {permuted.median_outliers:.0f} outliers, so being an outlier shows little.",
    advice="Use the component to show that the castes differ, and the test of each gene to say which genes do.",
    figure=(
        "(a) Each point is a brain, on the component that separates the castes best. (b) Each point is a gene, and "
        "the outliers are coloured. Genes above the dashed line are differentially expressed.",
        plotting.plot_by_group(
            selection.loadings[selection.search.best],
            report.order_groups(rna.groups),
            f"Loading on component {selection.search.best}",
        ),
        plotting.plot_volcano(moderated, selection.outliers, q=q, named=0),
    ),
)
