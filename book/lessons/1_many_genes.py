# %% [markdown]
# # Lesson 1: Many genes, few samples
#
# Measure 10,000 genes in ten animals, and some genes will separate any two groups that you care to draw. How can we
# tell those from the genes that really differ? This lesson gives the two tools on which the rest of the book relies.
#
# **Objectives.** Run a permutation test and a moderated t test; say what a P value and an adjusted P value mean;
# recognise when data have been used twice. **Time:** 60 minutes. **You need:** Lesson 0.

# %%
from itertools import combinations

import numpy as np
import pandas as pd
import seaborn as sns
from statsmodels.stats.multitest import multipletests

import omics_book as ob
import omics_lib as ol
from omics_book import plotting

report = ob.start_lesson()

# %% [markdown]
# ## One gene, by hand
#
# Here is one made-up gene, on the log scale, in six samples. D, E and F were treated, and the others are controls. A
# pandas Series is one column of values, each with a name.

# %%
gene = pd.Series([5.1, 4.8, 5.3, 6.0, 5.9, 6.4], index=list("ABCDEF"), name="Expression, log2")
labels = pd.Series(["control"] * 3 + ["treated"] * 3, index=gene.index, name="Group")

# %% [markdown]
# Always look first. seaborn is the usual Python library for such plots, and `report.show_figure` adds a caption.

# %%
report.show_figure(
    "Each point is a sample.", sns.stripplot(x=labels, y=gene, jitter=False), simulated=True
)

# %%
gene[["D", "E", "F"]].mean() - gene[["A", "B", "C"]].mean()

# %% [markdown]
# This difference of means is the gene's *log2 fold change*, which the library calls `effect`: about one doubling. Could
# it be luck? Suppose that the treatment does nothing, which is called the *null hypothesis*. Then the label "treated"
# is arbitrary, and it might as well have gone on any three samples. Each other way to assign the labels is a
# *permutation*, and a *permutation test* compares the real effect with all of theirs.


# %%
def compute_effect(values, treated):
    return values[list(treated)].mean() - values.drop(list(treated)).mean()


compute_effect(gene, ["A", "D", "F"])

# %% [markdown]
# That gives a smaller effect. `combinations` lists every way to choose three of the six, so we can try them all.

# %%
observed = compute_effect(gene, ["D", "E", "F"])
permuted_effects = np.array(
    [compute_effect(gene, treated_samples) for treated_samples in combinations(gene.index, 3)]
)
permuted_effects.round(2)

# %% tags=["remove-input"]
report.show_figure(
    "The effect under each permutation of the labels. The line marks the true labels.",
    plotting.plot_null_distribution(
        permuted_effects, observed, "Treated − control, log2", "Permutations"
    ),
    simulated=True,
)

# %% [markdown]
# The *P value* is the proportion of these that are at least as far from zero as the real one. We count both directions,
# because a fall would have interested us too. (The mean of Trues and Falses is the proportion of Trues.)

# %%
np.mean(abs(permuted_effects) >= abs(observed))

# %% [markdown]
# A small P says that luck alone would seldom do so well. It is not the chance that the null hypothesis is true. By
# custom, a P below 0.05 is called *significant*.
#
# Our groups do not overlap at all, and still P is not below 0.05. The true labels and their mirror image always tie, so
# with three against three no gene can do better. The library lists the same permutations, and states that smallest
# possible P.

# %%
ol.relabellings(labels)

# %% [markdown]
# **Exercise 1.** Here is a gene in four controls and four treated samples, E to H. Find its P value.

# %% tags=["exercise"]
larger_study = pd.Series([5.1, 4.8, 5.3, 5.0, 6.0, 5.9, 6.4, 5.7], index=list("ABCDEFGH"))
# Variant: larger_study = larger_study * [1, 1, 1, 1, 1, 1, 1, 0.5]
real_effect = compute_effect(larger_study, ["E", "F", "G", "H"])
# Fill in: an array of the effects under every choice of four samples
all_effects = np.array(
    [
        compute_effect(larger_study, treated_four)
        for treated_four in combinations(larger_study.index, 4)
    ]
)
larger_study_p = np.mean(abs(all_effects) >= abs(real_effect))  # Fill in: the P value
ob.check_answer(
    larger_study_p,
    0.0286,
    hint="Copy the lines that made `permuted_effects` and its P value, with 4 in place of 3.",
    mistakes={0.0143: "Count both directions.", 0: "Count ties too: use >= and not >."},
)
# That is 2 in 70. With equal groups, a permutation test needs four in each to get below 0.05.

# %% [markdown]
# ## A t test can give a smaller P
#
# The *t statistic* divides the effect by its *standard error*, which is how far noise typically moves an effect. The
# standard error comes from the *variance* within the groups, the square of the standard deviation.

# %%
variance = (gene[["A", "B", "C"]].var() + gene[["D", "E", "F"]].var()) / 2
standard_error = np.sqrt(variance / 3 + variance / 3)  # three samples in each group
observed / standard_error

# %% [markdown]
# The effect is nearly five times what noise typically gives. A *t test* turns that into a P value by assuming that the
# noise follows the bell curve, or *normal distribution*. The library tests a whole table at once, so we give it a
# table with our gene as its only row.

# %%
one_gene = pd.DataFrame([gene], index=["our gene"])
ol.differential(one_gene, labels, method="t").table[["effect", "statistic", "p_value"]]

# %% tags=["remove-input"]
first_row = ol.differential(one_gene, labels, method="t").table.iloc[0]
report.assert_claim(np.isclose(first_row["statistic"], observed / standard_error))

# %% [markdown]
# The statistic is ours, and P is now far below 0.1, at the price of that assumption.
#
# A variance from six samples is a rough guess. Among thousands of genes, some get a tiny one by luck, and so a huge t.
# The *moderated t test* pulls each gene's variance towards that of the other genes. This is called *empirical Bayes*
# shrinkage. It comes from the R package *limma*, and is the library's default. For counts, a step called *voom* first
# gives small counts less weight. *edgeR* and *DESeq2* shrink dispersions in the same spirit.
#
# ## Ten thousand genes
#
# Make 10,000 genes of pure noise in ten samples. Then plant a real effect in the first 200, so that we know the truth.

# %%
rng = np.random.default_rng(2)
groups = pd.Series(["control"] * 5 + ["treated"] * 5)
noise = pd.DataFrame(rng.normal(size=(10_000, 10)))
x = noise.copy()
x.loc[:199, groups == "treated"] += 3  # unlike a list's slice, .loc includes its end

# %%
table = ol.differential(x, groups).table
significant = table.index[table["p_value"] < 0.05]
print(len(significant), "are significant, and", sum(significant >= 200), "of those are noise")

# %% tags=["remove-input"]
report.assert_claim(np.mean(significant >= 200) > 0.5)
report.show_figure(
    "Genes with no effect have evenly spread P values. Real effects add a spike near zero.",
    plotting.plot_null_distribution(table["p_value"], None, "P value", "Genes"),
    simulated=True,
)

# %% [markdown]
# Most of the list consists of *false positives*: genes that are significant though nothing was planted. Nothing went
# wrong: one noise gene in twenty has P below 0.05, and we tested thousands. This is the problem of *multiple testing*.
#
# ## The false discovery rate
#
# What we want to know is the proportion of false positives in our list. Its average is the *false discovery rate*
# (FDR), and we can estimate it without knowing the truth. Say that we keep every gene with P up to 0.001. Noise alone
# supplies about one gene in a thousand that good.

# %%
expected_false = len(table) * 0.001
list_length = sum(table["p_value"] <= 0.001)
expected_false / list_length

# %% [markdown]
# Now do that for every possible list: the best gene, the best two, and so on. If the best $k$ of $m$ genes reach down
# to a P value of $p$, the false proportion is about $m \, p / k$. A gene's *adjusted P value* is the smallest such
# proportion among the lists that include it. This is the *Benjamini–Hochberg* method. Our tables call the result
# `q_value`, or q for short, and other programs call it `padj` or `FDR`.

# %%
p = table["p_value"].sort_values()
k = np.arange(1, len(p) + 1)
false_proportion = len(p) * p / k
q = false_proportion[::-1].cummin()[::-1]  # going up from the bottom, the smallest so far

# %% [markdown]
# Do we agree with our library, and with statsmodels, the usual Python library for statistics?

# %%
statsmodels_q = multipletests(p.to_numpy(), method="fdr_bh")[1]
np.allclose(q.sort_index(), table["q_value"]), np.allclose(q, statsmodels_q)

# %% tags=["remove-input"]
report.assert_claim(
    np.allclose(q.sort_index(), table["q_value"]) and np.allclose(q, statsmodels_q)
)
views = {}
for cutoff in (0.01, 0.05, 0.2, 0.5):
    selected_genes = q.index[q < cutoff]
    gene_counts = {
        "real, listed": sum(selected_genes < 200),
        "noise, listed": sum(selected_genes >= 200),
    }
    bars = plotting.plot_bars(
        pd.Series(gene_counts | {"real, missed": 200 - sum(selected_genes < 200)}), "Genes"
    )
    bars.set_xlim(0, 250)
    caption = f"The list has {len(selected_genes)} genes, and {np.mean(selected_genes >= 200):.0%} are noise."
    views[str(cutoff)] = (caption, bars)
report.show_explorer("Keep the genes with q below", views, start="0.05", simulated=True)

# %% [markdown]
# Move the slider. The proportion of false positives stays near the cut-off that you chose, and a stricter list misses
# more real genes. A gene with an adjusted P value below 0.05 is called *differentially expressed*.
#
# **Exercise 2. Change the test.** `ol.differential(x, groups).discoveries()` gives the differentially expressed genes
# of the moderated test. How many more are they than those of the ordinary t test?

# %% tags=["exercise"]
# Variant: x = x.iloc[100:]
moderated = len(ol.differential(x, groups).discoveries())
ordinary = len(ol.differential(x, groups, method="t").discoveries())  # Fill in: with method="t"
extra_count = moderated - ordinary  # Fill in: the difference
ob.check_answer(
    extra_count,
    129,
    within=0.03,
    hint="Copy the first line, and add method='t' after `groups`.",
    mistakes={-129: "Subtract the other way round.", 60: "That is the ordinary test's count."},
)
# The gain is at its largest here, as all our genes are equally noisy. Real genes are not.

# %% [markdown]
# ## Real data
#
# Take the airway cells of Lesson 0, four samples with the drug and four without. The *reference* is the group to
# compare with, so a positive effect means higher with the drug. (The samples also come in pairs, which Lesson 8 puts to
# use.)

# %%
study = ol.load_study("your_study", dataset="airway")
treatment = study.samples["treatment"]
scaled = ol.rescale(study.layers["expression"].values, "counts")

# %%
result = ol.differential(scaled, treatment, reference="untreated")
result

# %% tags=["remove-input"]
fkbp5 = "ENSG00000096060"
report.assert_claim(fkbp5 in result.up())
report.show_figure(
    "A volcano plot. Each point is a gene: the further from the middle, the larger its effect, "
    "and the higher up, the smaller its P. FKBP5 is the gene from Lesson 0.",
    plotting.plot_volcano(result, named=[fkbp5], names=study.names(result.table.index)),
    simulated=False,
)

# %% [markdown]
# Can so many be right? A permutation test checks a whole analysis just as it checked one gene: assign the labels in
# every other way, and count the differentially expressed genes each time.

# %%
permutation_test = ol.relabelled_discoveries(scaled, treatment)
permutation_test

# %% [markdown]
# No other split of these samples comes near the true one. A test is *calibrated* if it gives false positives no more
# often than it says, and trying it on data with nothing to find is the way to know.
#
# ## How it fails: using the data twice
#
# Go back to `noise`, where nothing was planted. Pick the 20 genes that are most raised in the treated group, and
# average them into a "signature".


# %%
def compute_signature(treated):
    effects = noise[list(treated)].mean(axis=1) - noise.drop(columns=list(treated)).mean(axis=1)
    return noise.loc[effects.nlargest(20).index].mean()


really_treated = [5, 6, 7, 8, 9]
observed_effect = compute_effect(compute_signature(really_treated), really_treated)

# %% [markdown]
# It separates the groups perfectly, as the figure below shows, and any test of it would give a tiny P. But we chose
# those genes *because* they separate the groups. The honest test picks the genes afresh under each permutation.

# %%
permutations = [rng.choice(10, 5, replace=False) for _ in range(99)]
null_effects = np.array(
    [
        compute_effect(compute_signature(permutation), permutation)
        for permutation in permutations
    ]
)
np.mean(null_effects >= observed_effect)

# %% tags=["remove-input"]
report.assert_claim(np.mean(null_effects >= observed_effect) > 0.05)
report.show_figure(
    "(a) A signature picked from pure noise, in each sample. (b) A signature picked for any "
    "other labels separates them about as well.",
    plotting.plot_by_group(compute_signature(really_treated), groups, "Signature"),
    plotting.plot_null_distribution(
        null_effects, observed_effect, "Effect of the signature", "Permutations"
    ),
    simulated=True,
)

# %% [markdown]
# **Exercise 3. Diagnose.** A colleague keeps only the genes that change at least fourfold, and adjusts the P values of
# just those, "to reduce the number of tests". How many false positives do they get in pure noise?
# `ol.benjamini_hochberg` adjusts P values.

# %% tags=["exercise"]
tested = ol.differential(noise, groups).table
# Variant: tested = tested.iloc[:5000]
filtered = tested[abs(tested["effect"]) >= 2]
filtered_q = ol.benjamini_hochberg(filtered["p_value"])  # Fill in: adjust filtered["p_value"]
false_positive_count = sum(filtered_q < 0.05)  # Fill in: how many are below 0.05
ob.check_answer(
    false_positive_count,
    15,
    hint="Give filtered['p_value'] to ol.benjamini_hochberg, and count with sum(... < 0.05).",
    mistakes={0: "Those are adjusted for all genes. Compute new ones for `filtered`."},
)
# Every gene that they kept is significant, and all are false. The filter used the labels, so
# it kept the luckiest genes and hid how many were tried. A filter must be blind to the groups,
# as the one in Lesson 0 is.

# %% [markdown]
# ## What to remember
#
# - A P value says how often luck would do as well. A permutation test shows what luck can do.
# - With many genes, read adjusted P values. Below 0.05, about 5% of the list are false positives.
# - **Whatever was chosen by looking at the labels must be chosen again under each permutation.** Each chapter of this
#   book applies that rule to a different choice.
#
# ## Check yourself

# %% [markdown] tags=["quiz"]
# You test 20,000 genes, and none truly differs. About how many have P below 0.05?
# - [ ] None -- That is what you can expect of adjusted P values.
# - [ ] 50 -- P falls below 0.05 for one gene in twenty.
# - [x] 1,000 -- That is one in twenty.
#
# Your list has 400 genes with an adjusted P value below 0.05. What does that mean?
# - [x] About 20 are expected to be false -- The rate describes the list. It does not say which 20.
# - [ ] You have found 95% of the genes that differ -- It says nothing of the genes that you missed.
# - [ ] Each gene has a 5% chance of being false -- The best are far safer than that, and the last less safe.
#
# A gene has an adjusted P value of 0.6 in a study of three against three. What may you say?
# - [x] This study does not show an effect -- Lack of evidence is not evidence of no effect.
# - [ ] The treatment does not affect it -- A small study misses many real effects.

# %% [markdown]
# Next, Lesson 2 looks for patterns across all genes at once, without using the labels.
