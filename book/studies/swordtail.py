# %% [markdown]
# # Swordtails: which parent does the hybrid resemble?
#
# Payne et al. sequenced the brain RNA of two swordtail fishes, *Xiphophorus malinche* and *X. birchmanni*, and of their
# F1 hybrid, at 33.5 °C. There are three fish of each. Is the hybrid midway between its parents, or nearer one?

# %%
f1, pattern_counts = positions.table.loc["F1"], patterns.counts.loc["F1"]
differing = patterns.table[patterns.table["parents_differ"]]
undecided_proportion = (differing["pattern"] == "undecided").mean()
transgressive_count = pattern_counts[["above both", "below both"]].sum()

# %% [markdown]
# ## Why NMF puts them nearer X. malinche

# %%
malinche_class = classes[groups == "X_malinche"].iloc[0]
proportion = mixtures[nmf_rank].shares.loc[malinche_class, groups == "F1"].mean()
report.assert_claim(
    proportion > f1["position"] + 0.05,
    f"NMF gives the hybrids {proportion:.0%} of the X. malinche profile. But the hybrids helped to make that profile,",
    "so it takes up whatever the two have in common, and NMF gives no confidence interval. The axis between the",
    f"parents is drawn from the parents alone, and puts the hybrids at {f1['position']:.0%}.",
)

report.assert_claim(0 < f1["low"] < 0.5 < f1["high"] < 1 and undecided_proportion > 0.8)
report.show_answer(
    f"The hybrids lie between their parents, {f1['position']:.0%} of the way to X. malinche. They could be midway.",
    f"The species differ significantly in {len(differing):,} genes. In the hybrid, "
    f"{pattern_counts['like X_malinche']} of those are like X. malinche and {pattern_counts['like X_birchmanni']} like "
    f"X. birchmanni, while {undecided_proportion:.0%} are undecided. {transgressive_count} genes are transgressive: "
    "outside both parents.",
    evidence="Between the parents, yes. Nearer X. malinche, not yet: the 95% confidence interval runs from "
    f"{f1['low']:.0%} to {f1['high']:.0%} ({ob.format_p_value(f1['p_value'])}).",
    advice="More fish are needed to settle that, and most genes' patterns.",
    figure=(
        "(a) Each point is a fish, and the grey bar is the interval. (b) Each point is a gene, grey if undecided. "
        "Additive genes lie on the curve, and those like X. malinche on the diagonal.",
        sections.plot_hybrid_positions(positions, report.order_groups(groups)),
        sections.plot_inheritance_patterns(patterns, "F1"),
    ),
)
