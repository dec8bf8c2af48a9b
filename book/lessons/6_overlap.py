# %% [markdown]
# # Lesson 6: Do two rankings agree?
#
# One experiment ranks the genes by how much they respond. A second does too, perhaps by measuring something else. The
# tops of the two lists share some genes. Is that more than luck? One of this book's papers, on rats exposed to the
# fungicide vinclozolin, rests on this question.
#
# **Objectives.** Count an overlap, and what chance would give; allow for having tried several cut-offs; choose what to
# permute. **Time:** 45 minutes. **You need:** Lessons 1 and 5.

# %%
from math import comb

import numpy as np
import pandas as pd

import omics_book as ob
import omics_lib as ol
from omics_book import plotting

report = ob.start_lesson()
rng = np.random.default_rng(0)

# %% [markdown]
# ## Two lists of twenty
#
# Here are twenty made-up genes, A to T, as two experiments ranked them, best first. The *overlap* is the number of
# genes that are in the top of both.

# %%
first = list("ABCDEFGHIJKLMNOPQRST")
second = list("CKAQBEHNDTFMRGJSLIPO")


def count_overlap(a, b, size):
    return len(set(a[:size]) & set(b[:size]))


count_overlap(first, second, 5)

# %% [markdown]
# They share A, B and C. A top five is a quarter of the genes, so by chance about a quarter of one top five would be in
# the other: 1.25 genes. This is Fisher's exact test of Lesson 5, with one list playing the gene set, and we count in
# the same way.


# %%
def compute_p_value(a, b, size):
    hits = range(count_overlap(a, b, size), size + 1)
    return sum(comb(size, k) * comb(20 - size, size - k) for k in hits) / comb(20, size)


compute_p_value(first, second, 5)

# %% [markdown]
# **Exercise 1.** Two experiments rank 10,000 genes. How many genes will their top 1,000s share by chance alone?

# %% tags=["exercise"]
gene_count, top_count = 10_000, 1000
# Variant: top_count = 500
expected_overlap = (
    top_count * top_count / gene_count
)  # Fill in: reason as we did for the top five
ob.check_answer(
    expected_overlap,
    100,
    hint="What proportion of all genes is in one top 1,000?",
    mistakes={0.1: "That is the proportion. Apply it to the other top 1,000."},
)
# "A hundred genes in common" sounds like a finding, and here it would be nothing.

# %% [markdown]
# ## Which cut-off?
#
# Our top five were not quite significant. But why five? We could as well have taken three, or ten. Trying several
# cut-offs is an *overlap scan*.

# %%
sizes = [3, 5, 8, 10, 12]
scan = pd.DataFrame(index=pd.Index(sizes, name="size"))
scan["overlap"] = [count_overlap(first, second, size) for size in sizes]
scan["by chance"] = [size * size / 20 for size in sizes]
scan["p_value"] = [compute_p_value(first, second, size) for size in sizes]
scan

# %% [markdown]
# The top three have P below 0.05, and it is tempting to report just that row. But luck has had five tries, and the rule
# of Lesson 1 applies: what we chose by looking, we must choose again under each permutation. So permute the second
# list, scan it, and keep its best P.


# %%
def compute_min_p(a, b):
    return min(compute_p_value(a, b, size) for size in sizes)


compute_min_p(first, rng.permutation(second))

# %% [markdown]
# The honest P is the proportion of permutations whose best is as good as ours.

# %%
null_min_p = np.array([compute_min_p(first, rng.permutation(second)) for _ in range(5000)])
np.mean(null_min_p <= compute_min_p(first, second))

# %% [markdown]
# It is no longer significant. The library calls this `scan_p`. Its permutations are not ours, so it differs a little.

# %%
toy = ol.overlap_scan(first, second, sizes=sizes, permutations=5000)
toy

# %% tags=["remove-input"]
adjusted_p = np.mean(null_min_p <= compute_min_p(first, second))
report.assert_claim(
    np.allclose(toy.table["p_value"], scan["p_value"]) and abs(toy.scan_p - adjusted_p) < 0.015
)
report.assert_claim(scan.loc[3, "p_value"] < 0.05 < min(adjusted_p, scan.loc[5, "p_value"]))

# %% [markdown]
# **Exercise 2. Diagnose.** A colleague tries every cut-off from 2 to 18, and reports the best. How often will lists
# that are unrelated give them a P below 0.05?

# %% tags=["exercise"]
unrelated = [rng.permutation(second) for _ in range(2000)]
min_p_values = np.array(
    [min(compute_p_value(first, b, n) for n in range(2, 19)) for b in unrelated]
)
# Variant: min_p_values = min_p_values / 10
false_positive_rate = np.mean(
    min_p_values < 0.05
)  # Fill in: the proportion of `min_p_values` below 0.05
ob.check_answer(
    false_positive_rate,
    0.17,
    within=0.2,
    hint="np.mean of a comparison is the proportion of Trues.",
)
# A calibrated test would give 0.05 at most. Longer lists allow more cut-offs, and do worse.

# %% [markdown]
# ## Real data
#
# Chiaretti and colleagues (2004) measured 128 patients with leukaemia of B or of T cells, on microarrays. That is
# enough for two separate experiments, each of four against four. We rank the genes by the size of their effect, up or
# down.

# %%
study = ol.load_study("your_study", dataset="leukaemia")
log_values, cell_type = study.layers["expression"].values, study.samples["group"]
b_samples = list(cell_type.index[cell_type == "B"])
t_samples = list(cell_type.index[cell_type == "T"])


# %%
def rank_genes(samples):
    """Rank all genes by how much the first four patients differ from the last four."""
    effect = log_values[samples[:4]].mean(axis=1) - log_values[samples[4:]].mean(axis=1)
    return abs(effect).sort_values(ascending=False).index


# %%
samples_a, samples_b = b_samples[:4] + t_samples[:4], b_samples[4:8] + t_samples[4:8]
cutoffs = [100, 200, 400, 800]
real_scan = ol.overlap_scan(rank_genes(samples_a), rank_genes(samples_b), sizes=cutoffs)
real_scan

# %% [markdown]
# The two experiments agree far beyond chance, as they should.
#
# ## How it fails: some genes top every list
#
# Now run two experiments in which nothing can be found: B cells against B cells, with no patient used twice.

# %%
null_samples_a, null_samples_b = b_samples[8:16], b_samples[16:24]
null_scan = ol.overlap_scan(
    rank_genes(null_samples_a), rank_genes(null_samples_b), sizes=cutoffs
)
null_scan

# %% tags=["remove-input"]
report.assert_claim(null_scan.scan_p < 0.01 and real_scan.scan_p < 0.01)
real_table, null_table = (result.table.set_index("size") for result in (real_scan, null_scan))
curves = {"T against B": real_table["overlap"]}
curves |= {
    "B against B": null_table["overlap"],
    "independent genes": real_table["expected"],
}
report.show_figure(
    "Genes shared by the tops of two rankings. Even experiments with nothing to find share "
    "more than independent genes would.",
    plotting.plot_lines(pd.DataFrame(curves), "Genes taken from each ranking", "Genes in both"),
    simulated=False,
)

# %% [markdown]
# These agree beyond chance too! Fisher's test supposes that every gene is as likely as any other to reach the top. But
# noisy genes show large effects in any comparison, and genes that move together arrive together. Permuting the genes
# destroys those facts along with the claim.
#
# Our claim is about the groups, so it is the **samples** that we must permute. Split each experiment's patients into
# two random groups, rank again, and count again.


# %%
def draw_permuted_overlap(a, b):
    return count_overlap(rank_genes(rng.permutation(a)), rank_genes(rng.permutation(b)), 400)


observed = count_overlap(rank_genes(null_samples_a), rank_genes(null_samples_b), 400)
null_overlaps = np.array(
    [draw_permuted_overlap(null_samples_a, null_samples_b) for _ in range(99)]
)
np.mean(null_overlaps >= observed)

# %% tags=["remove-input"]
report.assert_claim(np.mean(null_overlaps >= observed) > 0.05)
report.show_figure(
    "The overlap of the top 400s when the samples are permuted. Fisher's test expects only "
    f"{400 * 400 / len(log_values):.0f}.",
    plotting.plot_null_distribution(null_overlaps, observed, "Genes in both", "Permutations"),
    simulated=False,
)

# %% [markdown]
# Beside these, our overlap is nothing special. `ol.overlap_test` joins the two ideas: it permutes the samples,
# ranks the genes again, and repeats the whole scan. It needs the tables and the groups, not just the rankings. It
# ranks by the moderated t test, which favours noisy genes less than our ranking did.

# %%
random_labels = ["a"] * 4 + ["b"] * 4
null_test = ol.overlap_test(
    log_values[null_samples_a],
    log_values[null_samples_b],
    pd.Series(random_labels, index=null_samples_a),
    pd.Series(random_labels, index=null_samples_b),
    sizes=cutoffs,
)
null_test

# %% tags=["remove-input"]
report.assert_claim(
    null_test.scan_p > 0.05,
    "It finds no agreement between the null experiments, which is right.",
)

# %% [markdown]
# **Exercise 3.** A test that never finds anything would pass that check too. Run it on the two real experiments,
# `samples_a` and `samples_b`. `cell_type[samples_a]` gives the groups of the first.

# %% tags=["exercise"]
# Variant: samples_b = b_samples[4:7] + t_samples[4:7]
# Fill in: ol.overlap_test as above, for the real experiments
real_test = ol.overlap_test(
    log_values[samples_a],
    log_values[samples_b],
    cell_type[samples_a],
    cell_type[samples_b],
    sizes=cutoffs,
)
real_p = real_test.scan_p  # Fill in: its .scan_p
ob.check_answer(
    real_p,
    0.0286,
    hint="Give it log_values[samples_a], log_values[samples_b], and then the groups of each.",
    mistakes={0.0005: "That comes from permuting genes. Use overlap_test, not overlap_scan."},
)
# It keeps the true agreement, and drops the false one. This P is 2 in 70, the smallest possible
# for four against four, which you found in Lesson 1.

# %% [markdown]
# ## What to remember
#
# - Long lists overlap by chance. Set every overlap beside the number expected.
# - If you tried several cut-offs, so must every permutation.
# - **A permutation must keep everything but the claim.** For a claim about groups, permute samples, not genes.
#
# ## Check yourself

# %% [markdown] tags=["quiz"]
# A paper tries 20 cut-offs, and reports the one with P = 0.03. What should you make of it?
# - [ ] It is significant -- It would be, had that cut-off been fixed in advance.
# - [x] It could well be luck -- The best of 20 tries is often that good.
#
# Two unrelated studies both have many rare genes among their largest fold changes, and overlap strongly. Why?
# - [x] Rare genes are noisy in any study -- Poisson variation puts them at the top of both lists.
# - [ ] The two treatments share a mechanism -- Perhaps, but first see whether random groups overlap as much.
#
# You have only two published gene lists, and not the samples. Can you run `overlap_test`?
# - [ ] Yes, by permuting the genes -- That is `overlap_scan`, which our null experiments fooled.
# - [x] No -- It has to rank the genes again under other labels.

# %% [markdown]
# Next, Lesson 7 looks for genes that move together in several tissues.
