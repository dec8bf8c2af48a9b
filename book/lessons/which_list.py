# %% [markdown]
# # Which list can you trust?
#
# Give one table of counts to eight methods and you get eight lists of genes. Usually nobody knows which is right. With
# the yeast of Schurch et al. we do: there are 86 sound cultures of two strains, so we can run a small study on a few
# and ask all the others whether its list was true. The data are real, and nothing is planted until the last section.

# %% tags=["remove-input"]
import pandas as pd

import omics_book as ob
import omics_lib as ol
from omics_book import plotting

report = ob.Report()

# %% [markdown]
# **Objectives.** Judge a list by what it finds, what is confirmed and what it invents; choose a method for your own
# study. **Time:** 45 minutes.
#
# ## One small study, by hand
#
# The yeast is a download, so we practise on a study that comes with the book: 128 patients with leukaemia of B or of T
# cells (Chiaretti et al. 2004). Take five of each, and list the genes by the moderated test and by the papers' outlier
# rule.

# %%
study = ol.load_study("your_study", dataset="leukaemia")
log_values, cell_type = study.layers["expression"].values, study.samples["group"]


def select_genes(groups):
    scaled = ol.rescale(log_values[groups.index], "log")
    return ol.differential(scaled, groups).discoveries(), ol.pca_fe(scaled.log, groups).outliers


small_groups = cell_type.groupby(cell_type).head(5)
tested, outliers = select_genes(small_groups)
len(tested), len(outliers)

# %% [markdown]
# A longer list is not a better one. So ask the 118 patients whom we did not use: what proportion of each list differs
# between the two leukaemias there too?

# %%
other_groups = cell_type.drop(small_groups.index)
confirmed, _ = select_genes(other_groups)
[f"{genes.isin(confirmed).mean():.1%}" for genes in (tested, outliers)]

# %% [markdown]
# Both look good, but this is an easy test, since thousands of genes differ between B and T cells. The sharper question
# is what a method does when there is nothing to find. Split ten patients with the same leukaemia into two groups.

# %%
b_samples = cell_type.index[cell_type == "B"]
[len(genes) for genes in select_genes(pd.Series(list("aaaaabbbbb"), b_samples[:10]))]

# %% [markdown]
# Every gene on such a list is a *false positive*. One split may be luck, so we repeat all of this many times, on the
# yeast.
#
# ## Eight methods, many studies
#
# | Method | What it does |
# |---|---|
# | outlier rule | The papers' method: genes that lie far out on the component that is associated with the groups |
# | optimised SD | The same, with the spread estimated from the bulk of the genes |
# | t test | Each gene alone |
# | SAM | A t test with a constant added to its error, judged by permutation |
# | moderated | A t test whose errors borrow from all genes, with voom's weights, as in limma. This book's default |
# | adaptive | This book's own, described below |
# | edgeR, DESeq2 | The usual tools for counts, run in R with their defaults (edgeR's quasi-likelihood test) |
#
# Every method is cut at 0.05, and its list is judged in four ways.
#
# - **Genes found** is its proportion of the genes that the *full study* finds: the moderated test on all 86 cultures.
# - **Fourfold found** is the same among the genes that change more than fourfold.
# - **Confirmed** is the proportion of the list that the unused cultures find too, going the same way.
# - **False lists** is how often it reports any false positive between two groups of one strain.
#
# The runs take minutes, so the book stores them, and `make calibrate` repeats them.

# %% tags=["remove-input"]
results = (
    ol.load_calibration_results("selectors")
    .drop(columns=["family", "trial"])
    .rename(columns={"check": "method"})
)
methods = list(results["method"].unique())
means, standard_errors, iteration_counts = (
    results.pivot(index=["size", "method"], columns="measure", values=name).reindex(
        methods, level=1
    )
    for name in ("value", "error", "tries")
)
COLUMN_TITLES = {
    "found": "Genes found",
    "fourfold found": "Fourfold found",
    "confirmed": "Confirmed",
    "false positives": "False lists",
}
for size in means.index.unique("size"):
    proportions = means.loc[size, list(COLUMN_TITLES)].map("{:.0%}".format, na_action="ignore")
    run_counts = iteration_counts.loc[size].astype("Int64")
    report.show_table(
        f"{size} cultures a group: means of {run_counts.loc['moderated', 'found']} studies of the two "
        f"strains, and of {run_counts.loc['moderated', 'false positives']} splits of one (the first "
        f"{run_counts.loc['edgeR', 'false positives']} for edgeR and DESeq2). The last row lists every gene.",
        proportions.rename(columns=COLUMN_TITLES).assign(
            Length=means.loc[size, "length"].round()
        ),
        front=["method", "False lists", "Genes found"],
        simulated=False,
    )
report.save_table("selectors", results.set_index("method"))
plotted_methods = [method for method in methods if method != "every gene"]


def plot_measure(measure, label, level=None):
    percentages, errors = (
        100 * table[measure].unstack("size").loc[plotted_methods]
        for table in (means, standard_errors)
    )
    size_labels = {size: f"{size} a group" for size in percentages}
    return plotting.plot_dots(
        percentages.rename(columns=size_labels),
        errors.rename(columns=size_labels),
        label,
        level=level,
    )


report.show_figure(
    "The proportion of the full study's genes that each method finds, with its standard error.",
    plot_measure("found", "Genes found, %"),
    name="genes_found",
    simulated=False,
)

# %% [markdown]
# ## Which method, when
#
# We call a method *safe* at a size if its rate of false lists is within sampling error of 5% or below. That is a
# lenient bar at three a group: the calibration page pools more backgrounds, and there the moderated test is above 5%
# too.

# %% tags=["remove-input"]
false_positives = results.query("measure == 'false positives'").set_index(["size", "method"])
is_calibrated, best_methods = false_positives["met"] == "yes", {}


def format_percentages(proportions):
    return ob.join_names(
        [f"{method} ({proportion:.0%})" for method, proportion in proportions.items()], 8
    )


for size in means.index.unique("size"):
    rates, is_safe = false_positives.loc[size, "value"], is_calibrated[size]
    recall = means.loc[size, "found"][is_safe.index[is_safe]].sort_values(ascending=False)
    is_near_best = recall >= 0.85 * recall.max()
    best_methods[size] = set(recall.index[is_near_best])
    report.show_text(
        f"With {size} a group, the safe methods that find the most are {format_percentages(recall[is_near_best])}.",
        ""
        if is_near_best.all()
        else f"Safe but weaker: {format_percentages(recall[~is_near_best])}.",
        f"Not safe, with their rates of false lists: {format_percentages(rates[~is_safe])}.",
    )
recommended = [
    m for m in methods if m != "adaptive" and all(m in names for names in best_methods.values())
]
deseq = means.xs("DESeq2", level="method")
report.assert_claim(
    deseq["confirmed"].min() > 0.9,
    f"DESeq2's lists hold up where the strains differ, with {deseq['confirmed'].min():.0%} or more confirmed.",
    "Its false positives matter when you do not yet know whether anything differs.",
)
outlier_rule = means.xs("outlier rule", level="method")
report.assert_claim(
    outlier_rule["false positives"].min() > 0.9 and outlier_rule["confirmed"].min() > 0.9,
    f"The outlier rule's short list is sound here: {outlier_rule['confirmed'].mean():.0%} of it is",
    f"confirmed. But it gives some {outlier_rule['false genes'].mean():.0f} genes when the groups are random",
    "too, so it can say which genes carry a difference, and never whether there is one.",
)

# %% [markdown]
# These are cultures of one microbe, with a very large effect. Patients and animals vary more, and
# [the calibration page](../calibration/index) shows how often the moderated test errs on those.
#
# ## Beside Schurch et al.
#
# They reported that with three replicates most tools find 20 to 40% of the genes that all the clean replicates find,
# and over 85% of those that change more than fourfold. This is their data, so we can say whether we agree. Our tools
# are later versions, and share one full study as their truth.

# %% tags=["remove-input"]
smallest_size = means.loc[3].loc[["moderated", "edgeR", "DESeq2"]]
published = {
    "found": ("20 to 40%", smallest_size["found"].round(2).between(0.2, 0.4)),
    "fourfold found": ("over 85%", smallest_size["fourfold found"] > 0.85),
}
comparison = pd.DataFrame(
    [
        (
            COLUMN_TITLES[name],
            method,
            published_value,
            f"{smallest_size.loc[method, name]:.0%}",
            agrees[method],
        )
        for name, (published_value, agrees) in published.items()
        for method in smallest_size.index
    ],
    columns=["With three a group", "method", "published", "ours", "verdict"],
).replace({"verdict": {True: "agrees", False: "differs"}})
report.show_table(
    "Schurch et al. 2016, and our studies of their cultures.", comparison, simulated=False
)

# %% [markdown]
# ## Our own method, and where it fails
#
# The vinclozolin paper argues that a component can beat limma when samples are few, because it follows how strongly
# each sample really responded while limma trusts the labels. The adaptive test tries to keep that gain and still
# control false discoveries. It **has not been peer reviewed**.
#
# 1. In one half of the genes, find the 2% that follow the labels best. Their weighted mean gives each sample a
#    *response*. Repeat with the response in place of the labels.
# 2. Test the other half against that response, with the moderated test. Then swap the halves.
# 3. If the bulk of the statistics is now wider than it was with the labels, shrink them all to match.
# 4. Keep the result only if the response follows the labels closely (P < 0.005), and finds over 1% of the genes and a
#    tenth more than the labels do. Otherwise fall back to the moderated test, and say so.
#
# To see when that helps we need a known answer. **These effects are simulated:** `ol.plant` adds them to 5% of the
# genes of real samples, split five against five.

# %% tags=["remove-input"]
tests = ol.load_calibration_results("gene_tests")
planted = tests[tests["measure"].str.contains("planted")]
power = planted.pivot_table("value", ["measure", "background"], "check", sort=False)
report.show_table(
    "Simulated effects in real samples: the proportion of planted genes that each test finds.",
    power.map("{:.0%}".format).rename_axis(["How often it", "background"]),
    simulated=False,
)
gain = means["found"].unstack().eval("adaptive / moderated - 1")
max_false_positive_rate = tests.query("check == 'Adaptive test' and kind == 'false positives'")[
    "value"
].max()
report.assert_claim(
    gain.max() < 0.1,
    f"On the yeast's real labels its gain over the moderated test is {gain.mean():.0%}.",
    f"Between random groups of five it finds something in up to {max_false_positive_rate:.0%} of tries.",
    "So it is a second look when samples may have responded unevenly, and no default. If it",
    "suspects a label, check your records: correcting the label is better than modelling the mistake.",
)

# %% tags=["remove-input"]
moderated = means.xs("moderated", level="method")
report.assert_claim(len(recommended) > 1)
report.show_answer(
    f"Three cultures a group give the moderated test {moderated.loc[3, 'found']:.0%} of the genes "
    f"that the full study finds, and ten give {moderated.loc[10, 'found']:.0%}. At least "
    f"{moderated['confirmed'].min():.0%} of its list is confirmed.",
    f"Between halves of one strain, at three a group, it finds something in "
    f"{moderated.loc[3, 'false positives']:.0%} of tries, edgeR in "
    f"{smallest_size.loc['edgeR', 'false positives']:.0%}, "
    f"DESeq2 in {smallest_size.loc['DESeq2', 'false positives']:.0%} "
    f"and the papers' outlier rule in {outlier_rule.loc[3, 'false positives']:.0%}.",
    advice=f"At every size, {ob.join_names(recommended)} are among those that find the most, with few false "
    "positives. Use one of them, and run a permutation test on its count, above all at three a group.",
    figure=(
        "How often each method finds something within one strain, with its standard error. The line is 5%.",
        plot_measure("false positives", "False lists, %", level=5),
    ),
    simulated=False,
)

# %% [markdown]
# ## Exercises
#
# **1. Predict.** Which genes does a study of five against five miss? Compare how much of `confirmed` is in `tested`
# with the same proportion among the genes that change at least twofold.

# %% tags=["exercise"]
effect = ol.differential(log_values[other_groups.index], other_groups).table["effect"]
twofold = confirmed[effect[confirmed].abs() >= 1]
# Variant: twofold = confirmed
proportion = twofold.isin(tested).mean()  # Fill in: the proportion of twofold that is in tested
ob.check_answer(proportion, 0.325, within=0.03, hint="Use .isin() and .mean().")
report.show_text(f"Of all confirmed genes it finds {confirmed.isin(tested).mean():.0%}.")
# A small study misses most changes, and the small ones most of all.

# %% [markdown] tags=["quiz"]
# **2. Diagnose.** A colleague prefers the method with the longest list, because nine in ten of its genes were confirmed
# in a second study. What have they not checked?
# - [ ] Whether the list is long enough -- Length alone says nothing: the longest list is every gene.
# - [x] What the method gives for random groups -- Where most genes differ, even a careless list is mostly confirmed.
# - [ ] Whether the second study was larger -- That would help, but would not show what the method invents.
