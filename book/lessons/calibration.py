# %% [markdown]
# # How often are our own checks wrong?
#
# A test at 0.05 makes a promise: if there is nothing to find, it will give a *false positive* in no more than one study
# of twenty. That is easy to keep on simulated genes. Real genes move together, and real samples differ in ways that
# nobody recorded. So we try each of this book's checks on real samples of one kind, split into random groups, and
# count its false positives. We also count how often it finds what is really there, which is its *power*.

# %% tags=["remove-input"]
import pandas as pd

import omics_book as ob
import omics_lib as ol
from omics_book import plotting

report = ob.Report()
trials = ol.load_calibration_results().query("family != 'selectors'")
trials = trials.drop(columns=["trial", "first_try"])


def format_value(number, kind):
    return "" if pd.isna(number) else f"{number:.3g}" if kind == "other" else f"{number:.0%}"


def format_range(numbers, kind):
    return " to ".join(
        dict.fromkeys(format_value(end, kind) for end in (numbers.min(), numbers.max()))
    )


def format_target(row):
    limits = {"at least": row["at_least"], "at most": row["at_most"]}
    return " and ".join(
        f"{end} {format_value(n, row['kind'])}" for end, n in limits.items() if pd.notna(n)
    )


def format_backgrounds(rows):
    """Return text such as "3 a group: Golub AML 12%; mouse lung 14%"."""
    rates = (
        rows["background"]
        + " "
        + [format_value(*pair) for pair in rows[["value", "kind"]].to_numpy()]
    )
    return ". At ".join(
        f"{n} a group: {'; '.join(subset)}" for n, subset in rates.groupby(rows["size"])
    )


def summarise_trials(rows):
    order = pd.factorize(rows["check"])[0].argsort(kind="stable")
    ordered = rows.assign(target=rows.apply(format_target, axis=1)).iloc[order]
    lines = [
        (
            check,
            measure,
            format_range(subset["size"], "other"),
            format_range(subset["value"], kind),
            target,
            (subset["met"] == "no").sum(),
        )
        for (check, measure, kind, target), subset in ordered.groupby(
            ["check", "measure", "kind", "target"], sort=False
        )
    ]
    column_titles = ["Check", "What was counted", "Size", "Result", "Target", "Misses"]
    return pd.DataFrame(lines, columns=column_titles)


# %% [markdown]
# The *backgrounds* are yeast cultures, leukaemia patients, mouse tissues and the book's other real studies. Where a row
# says "planted" or "simulated", that part was added by us to real samples. A rate from 100 tries is uncertain by about
# 2 points either way, so a false positive rate misses its target only if it is more than two such errors above it. Even
# then, about one row in thirty would miss by luck.
#
# ## A short list from few samples is often false
#
# The moderated test gives every gene list in this book. With few samples, a split often lines up with some hidden
# difference between them, and then the test reports that difference.


# %% tags=["remove-input"]
def summarise_by_size(check, pattern):
    rows = trials[(trials["check"] == check) & trials["measure"].str.contains(pattern)]
    sizes = rows.groupby("size")
    errors = sizes["error"].agg(lambda subset: (subset**2).sum() ** 0.5 / len(subset))
    return sizes["value"].agg(["mean", "max"]).assign(error=errors)


rates = pd.concat(
    {
        "some gene": summarise_by_size("Moderated test", "some gene"),
        "ten genes or more": summarise_by_size("Moderated test", "ten genes"),
        "a report says Yes": summarise_by_size("Believing a list", "random groups"),
    },
    axis=1,
).rename(index="{} a group".format)
mean, maximum, error = (rates.xs(name, axis=1, level=1) for name in ("mean", "max", "error"))
report.show_table(
    "How often random groups give a list: the mean over backgrounds, and the worst of them.",
    (mean.map("{:.0%}".format) + maximum.map(" (worst {:.0%})".format)).rename_axis("Samples"),
    simulated=False,
)
size_two, size_three = mean.loc["2 a group"], mean.loc["3 a group"]
anticonservative_sizes = mean.index[mean["some gene"] - 2 * error["some gene"] > 0.05]
report.assert_claim(
    len(anticonservative_sizes)
    and size_three["ten genes or more"] <= 0.05
    and mean["a report says Yes"].max() <= 0.05,
    f"At {ob.join_names(anticonservative_sizes)}, the test finds some gene more often than one time in twenty.",
    f"At three a group most false lists are short: only {size_three['ten genes or more']:.0%} of splits give ten",
    f"genes or more. At two a group {size_two['ten genes or more']:.0%} do, so no list is safe.",
)

# %% [markdown]
# A report answers "Can it be believed?" by running the test again with the labels shuffled.
#
# - **Yes**, if at most one shuffle in twenty gives as strong a list. Three a group, or four pairs, allow too few
#   shuffles for that. Then the list must have ten genes or more, and beat every shuffle.
# - **Inconclusive**, for such a list from two a group or three pairs. Chance may explain it.
# - **Not yet**, if it beats the few shuffles that there are, but has fewer than ten genes. So too if it depends
#   on one sample, or is that short and has no gene that stays significant when samples are left out.
# - **No**, if shuffled labels do as well.
#
# No rule can tell your groups from a hidden difference that coincides with them. Randomise the order in which samples
# are handled, and with five or more a group such a coincidence is rare.
#
# ## On cohorts that nothing was tuned to
#
# A check flatters itself on the data that its thresholds were set on. So we chose seven more cohorts, fixed the checks
# and their targets, and only then tried them. Classes are *plain* if five a group find a third of the genes, as in the
# yeast, and *subtle* if they find one in 200, as in Golub's leukaemias. Below that they are *faint*.

# %% tags=["remove-input"]
held_out = trials[(trials["family"] == "held_out") & (trials["kind"] != "other")]
pooled = pd.DataFrame(
    {
        "Check": check,
        "What was counted": measure,
        "Mean": format_value(rows["value"].mean(), kind),
        "Range": format_range(rows["value"], kind),
        "Target": format_target(rows.iloc[0]),
        "holds": not rows["value"].mean() < rows["at_least"].max()
        and not rows["value"].mean() > rows["at_most"].max(),
    }
    for (check, measure, kind), rows in held_out.groupby(
        ["check", "measure", "kind"], sort=False
    )
)
with_target, target_results = pooled[pooled["Target"] != ""], held_out["met"].dropna()
report.show_table(
    "The mean and the range over backgrounds, at five a group. A forecast starts from four.",
    with_target.drop(columns="holds").set_index("Check"),
    simulated=False,
)
with report.collapse("The measures that have no target"):
    report.show_table(
        "These are less blind: the cohorts prompted the rules for sex and for copies.",
        pooled.drop(index=with_target.index, columns=["holds", "Target"]).set_index("Check"),
        simulated=False,
    )
report.assert_claim(
    with_target["holds"].all(),
    f"The mean meets its target for {with_target['holds'].sum()} of {len(with_target)} measures.",
    f"Single backgrounds vary much more: {(target_results == 'no').sum()} of {len(target_results)} rows miss.",
    "A report that doubts no label has therefore not shown that every label is right.",
)

# %% [markdown]
# ## Where a check misses its target

# %% tags=["remove-input"]
missed = trials[trials["met"] == "no"]
for (check, measure), rows in missed.groupby(["check", "measure"], sort=False):
    report.show_text(
        f"{check}: {measure}. The target is {format_target(rows.iloc[0])}. At {format_backgrounds(rows)}."
    )

# %% [markdown]
# ## Every check
#
# Each result is the range over backgrounds and sizes. A size is the samples in each group or, with no groups,
# the subjects. A row with no target is there for comparison.

# %% tags=["remove-input"]
TITLES = {
    "samples": "Are the samples sound?",
    "covariates": "Columns that the model overlooks",
    "gene_tests": "Lists of genes",
    "designs": "Each gene's P value in other designs",
    "gene_sets": "Gene sets",
    "forecast": "The forecast",
    "group_tests": "Do the groups differ at all?",
    "overlap": "Do two layers agree?",
    "methylation": "Methylation",
    "interactions": "A treatment's interaction with the groups, and networks among a list's genes",
    "nmf": "Classes and mixtures",
    "hybrids": "Hybrids",
    "modules": "Shared modules",
}
for family, title in TITLES.items():
    rows = trials[trials["family"] == family]
    with report.collapse(title):
        report.show_table(
            f"From {rows['tries'].min():,} to {rows['tries'].max():,} tries each.",
            summarise_trials(rows),
            simulated=False,
        )
report.show_table(
    "Every trial. Its size is the samples in each group, and its error one standard error.",
    trials.drop(columns="family").set_index("check"),
    save="calibration",
    simulated=False,
)

# %% [markdown]
# `make calibrate` runs every trial again and rewrites these tables.
# [Forecasts and calibration](../../docs/methods/calibration) says which data each threshold was set on, and
# [Which list can you trust?](../which_list/index) compares our test with other tools.

# %% tags=["remove-input"]
false_positives = trials[(trials["kind"] == "false positives") & trials["met"].notna()]
is_met = false_positives["met"] == "yes"
report.show_answer(
    f"On real samples with nothing to find, the book's checks kept their false positives to the "
    f"promised rate in {is_met.sum()} of {len(is_met)} cases.",
    f"The exception that matters most: with three a group, the test of each gene finds something "
    f"in {size_three['some gene']:.0%} of such studies. A report allows for that, and "
    f"says “Yes” to {size_three['a report says Yes']:.0%}.",
    advice="With three samples a group, do not trust a list of under ten genes. With two, confirm any list.",
    figure=(
        "How often random groups of real samples give a list, as a mean over backgrounds with "
        "its standard error. The line is the promised 5%.",
        plotting.plot_dots(100 * mean, 100 * error, "False positives, %", level=5),
    ),
    simulated=False,
)
