# %% [markdown]
# # Yeast: which replicates failed, and how many are enough?
#
# Schurch et al. grew 48 cultures of wild-type yeast and 48 that lack *SNF2*, a gene that remodels chromatin, and
# sequenced the RNA of each. With so many replicates, we can draw a small study from them and then see whether what it
# told us comes true.

# %%
import numpy as np
import pandas as pd

from omics_book import plotting

rejected = rna.sheet.index[rna.sheet["authors_verdict"] != "kept"]
flagged_rejected = sample_check.flagged.index.intersection(rejected)
unflagged = rejected.difference(flagged_rejected)
retained_groups = rna.groups.drop(rejected)
rng = np.random.default_rng(0)


def run_gene_tests(groups):
    x = ol.rescale(rna.values[groups.index], "counts", groups=groups)
    return x, ol.differential(x, groups, reference="wild type")


def draw_samples(size, groups):
    return groups.groupby(groups).sample(size, random_state=rng)


full_result = run_gene_tests(retained_groups)[1]
true_genes = full_result.discoveries(q)
twofold = true_genes[full_result.table.loc[true_genes, "effect"].abs() >= 1]

pilot = draw_samples(4, retained_groups)
sizes = [3, 4, 6, 10, 20, 35]
pilot_forecast = ol.forecast(run_gene_tests(pilot)[0], pilot, sizes=sizes)
gene_lists = {
    n: [
        run_gene_tests(draw_samples(n, retained_groups.drop(pilot.index)))[1].discoveries(q)
        for _ in range(5)
    ]
    for n in sizes
}
observed = (
    pd.DataFrame(
        [
            (n, len(genes), true_genes.isin(genes).mean(), twofold.isin(genes).mean())
            for n in sizes
            for genes in gene_lists[n]
        ],
        columns=["size", "genes", "all genes", "twofold or more"],
    )
    .groupby("size")
    .median()
)

# %% [markdown]
# ## Which replicates failed?

# %%
report.assert_claim(
    len(flagged_rejected) >= 8 and len(sample_check.flagged) - len(flagged_rejected) <= 3,
    f"The authors rejected {len(rejected)} cultures, by checks of their own.",
    f"From the counts alone, the sample check flags {len(flagged_rejected)} of those",
    f"and {len(sample_check.flagged) - len(flagged_rejected) or 'no'} others.",
    f"It passes {ob.join_names(unflagged)}." if len(unflagged) else "",
)

# %% [markdown]
# ## How many are enough?
#
# We take the list from all the cultures that the authors kept as the truth, and draw smaller studies from them. The
# forecast is made from one pilot of four a group, and is then compared with studies drawn from the other cultures.

# %%
forecast_errors = (pilot_forecast["discoveries"] / observed["genes"]).map(
    lambda ratio: max(ratio, 1 / ratio)
)
report.assert_claim(
    observed.loc[6, "twofold or more"] > 0.85 > observed.loc[6, "all genes"]
    and forecast_errors.max() < 2,
    f"The {len(retained_groups)} kept cultures give {len(true_genes):,} genes,",
    f"of which {len(twofold):,} change at least twofold.",
    f"Three a group find {observed.loc[3, 'twofold or more']:.0%} of those large changes, but only",
    f"{observed.loc[3, 'all genes']:.0%} of the whole list.",
    f"Twenty a group find {observed.loc[20, 'all genes']:.0%} of it.",
    f"The pilot's forecast is within a factor of {forecast_errors.max():.2g} at every size.",
)
report.show_figure(
    "The proportion of the full study's genes that a smaller one finds. Each point is the median of five studies.",
    plotting.plot_lines(
        100 * observed[["twofold or more", "all genes"]], "Cultures a group", "Genes found, %"
    ),
    name="replicates_needed",
)

most_reduced = full_result.table.loc[true_genes, "effect"].idxmin()
report.assert_claim(
    most_reduced == "YOR290C"
    and len(true_genes) > len(full_result.table) / 2
    and full_result.discoveries(q).isin(next(iter(results.values())).discoveries(q)).mean()
    > 0.9
)
report.show_answer(
    f"Deleting SNF2 changes most genes a little, but only {len(twofold):,} by twofold or more. Six cultures a group "
    f"find {observed.loc[6, 'twofold or more']:.0%} of those.",
    f"That is in the {len(retained_groups)} cultures that the authors kept; "
    f"our check flags {len(flagged_rejected)} of the {len(rejected)} "
    f"that they rejected. The gene that falls furthest is SNF2 itself ({most_reduced}).",
    evidence=f"Yes. The failed cultures barely matter at this size, and a forecast from four a group came within a "
    f"factor of {forecast_errors.max():.2g}.",
    figure=(
        "(a) Each point is a culture, and the flagged ones are ringed. (b) The forecast from four cultures a group, "
        "and what studies of other cultures really found.",
        plotting.plot_sample_pca(normalised.log, rna.groups, marked=sample_check.flagged.index),
        plotting.plot_band(
            *(pilot_forecast[c] for c in ("discoveries", "low", "high")),
            "Cultures a group",
            "Genes found",
            observed=observed["genes"],
        ),
    ),
)
