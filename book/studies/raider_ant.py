# %% [markdown]
# # Raider ants: does methylation switch when behaviour does?
#
# Colonies of the clonal raider ant (*Ooceraea*) alternate between laying eggs and caring for brood. Libbrecht et al.
# measured expression and methylation in brains from four colonies, in both phases. If methylation drives the switch,
# the same genes should change in both.

# %%
from omics_book import plotting

expression_test, methylation_test = tests.values()
genes = expression_test.discoveries(q)
expression_evidence = ol.assess_evidence(rna_values, expression_test.design)
symbols = study.names(rna_values.log.index).str.removeprefix("gene-")

high_coverage = dna_values.given[(dna_values.coverage >= 100).all(axis=1)]
percentages = 100 * high_coverage.T.groupby(dna.groups).mean().T
differences = (percentages["reproductive"] - percentages["brood_care"]).abs()
median_in_changed_genes = differences[differences.index.isin(genes)].median()

# %% [markdown]
# ## How little does methylation change?

# %%
report.assert_claim(
    methylation_test.discoveries(q).empty and median_in_changed_genes < 1,
    f"No promoter of {len(methylation_test.table):,} differs between the phases. That is not for lack of reads:",
    f"in the {len(differences):,} with 100 reads in every sample, the median difference is {differences.median():.2f}",
    f"percentage points. Among the differentially expressed genes it is {median_in_changed_genes:.2f}.",
    f"Most of these promoters are barely methylated at all, with a median of {percentages.stack().median():.1f}%.",
)
report.show_figure(
    "Each point is a promoter with high coverage, averaged over the four colonies.",
    plotting.plot_scatter(
        percentages["brood_care"],
        percentages["reproductive"],
        "Methylated, brood care (%)",
        "Methylated, reproductive (%)",
    ),
    name="methylation_by_phase",
)

overlaps = analysis.tabulate_null_overlaps(overlap_test).loc[cutoff]
report.assert_claim(
    not expression_evidence.permutation_test.others.any()
    and all(result.verdict == ol.Verdict.UNSUPPORTED for result in evidence.values())
)
report.show_answer(
    f"Expression changes between the phases in {len(genes):,} genes. Promoter methylation changes in none.",
    f"The top {cutoff:,} genes of each assay have {overlaps['overlap']:.0f} in common, where permuted "
    "labels give about "
    f"{overlaps['median']:.0f} (P = {overlap_test.scan_p:.2g} over all cut-offs).",
    evidence="Yes. No permutation of the labels within colonies gives a single gene in expression, and promoters with "
    f"high coverage differ by a median of {differences.median():.2f} percentage points. A change in a few cells, or "
    "outside promoters, would be missed.",
    advice="Study the genes that change. These data give no reason to look for the switch in their promoters.",
    figure=(
        "Each point is a gene, and those that differ between the phases are coloured.",
        plotting.plot_volcano(
            expression_test, names=symbols, named=genes[:4], title="Expression"
        ),
        plotting.plot_volcano(methylation_test, title="Promoter methylation"),
    ),
)
