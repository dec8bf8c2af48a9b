# %% [markdown]
# # Rat tissues: can NMF recover known proportions?
#
# Shen-Orr et al. mixed RNA from rat liver, brain and lung in eleven known proportions, and ran each mixture and each
# pure tissue on three microarrays. We have 600 of the probes. The fit is told neither the proportions nor how many
# tissues there are.

# %%
from omics_book import plotting

rna_proportions = study.samples[["liver", "brain", "lung"]].astype(float).T
is_pure = rna_proportions.max() == 1
signal_totals = (
    complete.linear.sum().groupby(study.samples["group"]).mean()[rna_proportions.index]
)
signal_proportions = rna_proportions.mul(signal_totals, axis=0) / (
    signal_totals @ rna_proportions
)


def label_classes(estimates):
    """Name each class after the tissue whose proportion it correlates with best."""
    return estimates.rename(
        lambda number: rna_proportions.corrwith(estimates.loc[number], axis=1).idxmax()
    )


def compute_error(estimates, expected=rna_proportions):
    """Return the mean absolute error, in percentage points."""
    return 100 * (estimates - expected).abs().mean(axis=None)


def plot_against_truth(estimates, title):
    points = 100 * pd.concat(
        {"true": rna_proportions.stack(), "estimated": estimates.stack()}, axis=1
    ).reset_index(drop=True)
    tissue = pd.Series(rna_proportions.index.repeat(rna_proportions.shape[1]))
    ax = plotting.plot_scatter(
        points["true"],
        points["estimated"],
        "True proportion, %",
        "Estimated, %",
        groups=tissue,
        title=title,
    )
    ax.axline((0, 0), (100, 100), color="grey", linewidth=0.8, zorder=0)
    return ax


linear_estimates = label_classes(mixtures[nmf_rank].shares)
log_estimates = label_classes(
    ol.nmf(ol.nmf_input(complete.linear, "log"), 3, restarts=4).shares
)
mixed_samples = complete.linear.loc[:, ~is_pure]
relative_mixtures = ol.mixtures(
    fit_nmf(ol.nmf_input(mixed_samples, nmf_transform)), mixed_samples
)

# %% [markdown]
# ## Proportions of signal, not of RNA

# %%
signal_error = compute_error(linear_estimates, signal_proportions)
liver_ratio = signal_totals["liver"] / signal_totals.drop("liver").mean()
report.assert_claim(
    liver_ratio > 1.5 and signal_error < compute_error(linear_estimates) / 2,
    "NMF divides up each sample's signal. On these probes, liver RNA gives",
    f"{liver_ratio:.1f} times the signal of brain or lung RNA, so liver's proportion comes out too high. Against the",
    f"true proportions of the signal, the error is {signal_error:.1f} percentage points.",
)

# %% [markdown]
# ## Without the pure tissues

# %%
relative_estimates = label_classes(relative_mixtures.shares)
relative_error = compute_error(relative_estimates, signal_proportions)
report.assert_claim(
    len(relative_mixtures.impure) > 0 and relative_error > 2 * signal_error,
    f"From the {mixed_samples.shape[1]} mixtures alone, that error grows to {relative_error:.0f} percentage",
    "points: NMF cannot know how far from pure its purest sample is. The chapter notices that no sample is pure,",
    "and calls those proportions relative. They happen to lie closer to the proportions of RNA, within",
    f"{compute_error(relative_estimates):.0f} points, which nothing in the data could tell you.",
)
report.assert_claim(compute_error(relative_estimates) < compute_error(linear_estimates))

pure_liver = log_estimates.loc["liver", rna_proportions.loc["liver"] == 1].mean()
tissue_by_class = dict(
    zip(mixtures[nmf_rank].shares.index, linear_estimates.index, strict=True)
)
top_markers = (
    markers.index.to_series()
    .groupby(markers["class"].map(tissue_by_class))
    .agg(lambda genes: ob.join_names(genes[:2]))
)
report.assert_claim(
    survey.best_rank == 3
    and mixtures[nmf_rank].impure.empty
    and compute_error(linear_estimates) < 7 < compute_error(log_estimates)
)
report.show_answer(
    f"NMF finds three tissues, and their proportions in all {rna_proportions.shape[1]} samples to within "
    f"{compute_error(linear_estimates):.1f} percentage points on average.",
    f"Liver is marked by {top_markers['liver']}, brain by {top_markers['brain']}, and lung by {top_markers['lung']}.",
    evidence="Yes, as proportions of the signal, which overstate liver. On the log scale the error is "
    f"{compute_error(log_estimates):.0f} points, and pure liver is called {pure_liver:.0%} liver.",
    advice="To estimate proportions, do not take logs, include a pure sample of each part, and compare their "
    "total signals.",
    figure=(
        "Each point is one tissue in one sample. A perfect answer lies on the line.",
        plot_against_truth(linear_estimates, "Linear scale"),
        plot_against_truth(log_estimates, "Log scale"),
    ),
)
