# %% [markdown]
# # Termites: which genes set the castes apart?
#
# Dampwood termites (*Zootermopsis*) become workers, or winged alates that leave to breed. Glastad et al.
# sequenced the RNA of twelve and the methylation of eight others.

# %%
from omics_book import plotting

rna_values, castes = normalised["expression"], report.order_groups(rna.groups)
sample_check = sample_checks["expression"]
corrected_study = study.redesign(settings | corrections)
corrected_test = run_gene_test(corrected_study, "expression")
corrected_evidence = assess(
    normalise_assay(corrected_study, "expression"), corrected_test.design
)
genes, corrected_genes = moderated.discoveries(q), corrected_test.discoveries(q)
retained_proportion, top_genes = genes.isin(corrected_genes).mean(), genes[:6]

other_sexes = rna.sheet["sex"].drop(["rWM2", "rAF2"])
sex_test = ol.differential(
    rna_values, other_sexes, covariates=rna.groups.to_frame(), reference="male"
)
female_genes = sex_test.table.loc[sex_test.up(q), "effect"].nlargest(3).index

# %% [markdown]
# ## An outlier, and a label that the check misses

# %%
report.assert_claim(
    set(sample_check.flagged.index) == {"rWM2"}
    and sample_check.suspects == {"sex": {"rAF2": "male"}}
    and rna_values.log.loc[female_genes, "rAF2"].max() < 1,
    "The RNA is from three termites of each caste and sex, and the genes have numbers but no names.",
    "The sample check flags the worker rWM2, which is unlike every other sample. It passes the alate rAF2, since the",
    "sexes differ in few genes, so known markers are still worth a look: rAF2 is labelled female, but the three",
    "genes that best mark the other females are silent in it. Only the study's records can say whether it was a male.",
)
report.show_text(
    f"Without rWM2, the test of each gene finds {len(corrected_genes):,} genes rather than",
    f"{len(genes):,}, among them {retained_proportion:.0%} of the first list. The P value of the PCA component goes",
    f"from {selection.group_p:.2g} to {corrected.after["PCA's P value"]:.2g}.",
)
report.show_figure(
    "Each point is a termite, and the doubtful ones are ringed. (a) Similar samples lie close together. (b) The mean "
    "of three genes that were chosen without rAF2.",
    plotting.plot_sample_pca(rna_values.log, castes, marked=["rWM2", "rAF2"]),
    plotting.plot_by_group(
        rna_values.log.loc[female_genes].mean(),
        rna.sheet["sex"],
        "Three female genes, log2",
        marked=["rAF2"],
    ),
    name="sex_check",
)

# %% [markdown]
# ## Outliers and methylation

# %%
confirmed_count, methylation_test = selection.outliers.isin(genes).sum(), tests["methylation"]
report.assert_claim(
    confirmed_count < len(selection.outliers) / 2 and methylation_test.discoveries(q).empty,
    f"Only {confirmed_count} of the {len(selection.outliers)} outliers of PCA can be shown to differ between the",
    "castes, so that list is a poor guide to what to follow up.",
    f"None of {len(methylation_test.table):,} genes differs significantly in gene-body methylation, but with eight",
    f"animals a typical gene's odds would have to change {2 ** methylation_test.detectable(q):.0f}-fold to be found.",
)

report.assert_claim(
    corrected_evidence.verdict == evidence["expression"].verdict == ol.Verdict.SUPPORTED
    and top_genes.isin(corrected_genes).all()
)
report.show_answer(
    f"{len(moderated.up(q)):,} genes are higher in alates than in workers, and {len(moderated.down(q)):,} are lower.",
    f"No gene differs significantly in methylation. PCA selects {len(selection.outliers)} genes, and "
    f"{confirmed_count} are confirmed.",
    evidence=f"Yes. Permuted labels seldom give as many (P = {evidence['expression'].permutation_test.p_value:.2g}). "
    f"Without rWM2, {retained_proportion:.0%} of the genes stay, with all six drawn here.",
    advice="Check the records of rWM2 and rAF2.",
    figure=(
        "(a) Each point is a gene, coloured if it differs between the castes. (b) The top-ranked genes in all twelve "
        "termites.",
        plotting.plot_volcano(moderated, q=q, named=top_genes),
        plotting.plot_gene_panels(rna_values.log, castes, top_genes),
    ),
)
