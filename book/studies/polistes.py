# %% [markdown]
# # The paper's wasps: do the outliers mark the castes?
#
# Taguchi analysed the brains of four queens and six workers of *Polistes canadensis*. Favreau, Geist et al. mapped the
# same reads again, and published counts for the genes that three wasp species share. So these are the paper's animals,
# but not its table.

# %%
wasps = analysis.load_wasp_results()

# %% [markdown]
# ## Beside the paper
#
# The reads were mapped to another annotation, and genes without orthologs are absent. So the results neither reproduce
# nor refute the paper's list.

# %%
from omics_book import plotting

sections.show_wasps_beside_published(report, wasps)
report.assert_claim(
    component_evidence.verdict == ol.Verdict.UNSUPPORTED
    and analysis.assess_group_association(by_scale["log"].search).verdict
    == ol.Verdict.UNSUPPORTED
    and moderated.discoveries(q).empty,
    f"Of the {len(rna.values):,} genes with counts, {len(x):,} have enough reads. A log scale gives no significant",
    "component either. The authors of the counts found",
    f"{wasps.summary.loc['polistes', 'deseq2_genes']:.0f} genes with DESeq2, which the moderated test does "
    "not confirm.",
)
report.show_answer(
    f"Taguchi's rule selects {len(selection.outliers)} genes, but no component is associated with caste "
    f"(P = {selection.group_p:.2g}).",
    f"With random groups it selects about {permuted.median_outliers:.0f}. No gene is differentially expressed.",
    evidence="The outliers are no evidence of caste genes. Nor does this show that there are none: in subsets of this "
    "size from a sister species whose castes do differ, a component is significant in only "
    f"{wasps.subsamples['component_power'].iloc[0]:.0%}.",
    advice="Sequence more wasps before following up any gene.",
    figure=(
        "The counterpart of the paper's Figure 4. (a) Each point is a brain, on the component that "
        "separates the castes "
        "best. (b) The genes' scores on it.",
        plotting.plot_by_group(
            selection.loadings[selection.search.best],
            report.order_groups(rna.groups),
            f"Loading on component {selection.search.best}",
        ),
        plotting.plot_outlier_scores(selection),
    ),
)
