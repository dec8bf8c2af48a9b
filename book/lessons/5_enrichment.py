# %% [markdown]
# # Lesson 5: Enrichment and its background
#
# An analysis ends with a list of hundreds of genes, and nobody can read that. What do they have in common? The usual
# test is simple. The hard part is saying what the list should be compared with.
#
# **Objectives.** Test a list for over-representation; choose the right background; relate that to GSEA and other gene
# set tests; see why genes are not replicates. **Time:** 55 minutes. **You need:** Lessons 0 and 1.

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
# ## Over-representation
#
# A *gene set* is a list of genes that share a job, such as "lipid transport". Suppose that we measured 100 genes, and
# 20 of them are in that set. Our analysis picked 10. How many of those are in the set? (`&` gives what two Python sets
# have in common.)

# %%
measured = [f"gene{number}" for number in range(100)]
lipid, selected = set(measured[:20]), set(measured[15:25])
len(selected & lipid)

# %% [markdown]
# A fifth of all genes are in the set, so we would expect 2 of our 10. Having more than expected is *enrichment*. Could
# 5 be luck? Draw 10 of the 100 genes at random.


# %%
def draw_overlap():
    return len(set(rng.choice(measured, 10, replace=False)) & lipid)


draw_overlap()

# %% [markdown]
# Repeat that many times. The P value is the proportion of draws that do at least as well as our list.

# %%
null_overlaps = np.array([draw_overlap() for _ in range(5000)])
np.mean(null_overlaps >= 5)

# %% tags=["remove-input"]
report.show_figure(
    "How many of the set's genes a random draw of ten holds.",
    plotting.plot_null_distribution(null_overlaps, 5, "Genes of the set", "Draws"),
    simulated=True,
)

# %% [markdown]
# We can count instead of drawing. `comb(20, 5)` is the number of ways to choose 5 things from 20. A draw with exactly
# `k` hits takes `k` of the set's 20 genes, and the rest from the other 80.

# %%
combination_count = sum(comb(20, k) * comb(80, 10 - k) for k in range(5, 11))
combination_count / comb(100, 10)

# %% [markdown]
# This is *Fisher's exact test*, or the hypergeometric test, and its use on gene lists is *over-representation analysis*
# (ORA). The genes that we draw from are its *background*, or universe. The library gives the same P.

# %%
toy = ol.enrich(selected, {"lipid transport": lipid}, background=measured)
toy[["overlap", "size", "expected", "p_value"]]

# %% tags=["remove-input"]
report.assert_claim(np.isclose(combination_count / comb(100, 10), toy["p_value"].iloc[0]))

# %% [markdown]
# **Exercise 1. Predict, then compute.**

# %% [markdown] tags=["quiz"]
# Add 900 genes to the background that are switched off in these cells, and so could never have been picked. What does P
# do?
# - [ ] It stays, since the list is the same -- P also depends on how common the set is in the background.
# - [ ] It rises -- That would need the set to become more common.
# - [x] It falls -- The set is now rare in the background, so five of its genes look like more of a feat.

# %% [markdown]
# See by how much.

# %% tags=["exercise"]
silent = [f"silent{number}" for number in range(900)]
# Variant: silent = silent[:100]
# Fill in: ol.enrich as above, with measured + silent as the background
padded = ol.enrich(selected, {"lipid transport": lipid}, background=measured + silent)
padded_p = padded["p_value"].iloc[0]  # Fill in: the first value of its column "p_value"
ob.check_answer(
    padded_p,
    4.45e-7,
    hint="Pick a column with its name in brackets. Then .iloc[0] takes its first value.",
    mistakes={0.0255: "The background is still the 100 measured genes."},
)
# The list is the same, but the set now looks ten times rarer, so luck seems out of the
# question.

# %% [markdown]
# ## Real data
#
# Airway cells from four people were grown with and without the steroid drug dexamethasone (Himes et al. 2014). We test
# every gene as in Lesson 1. `blocks` compares each treated sample with the same person's untreated one; Lesson 8 says
# why. Our list is the 300 genes that are most clearly raised.

# %%
study = ol.load_study("your_study", dataset="airway")
scaled = ol.rescale(study.layers["expression"].values, "counts")
treatment, person = study.samples["treatment"], study.samples["cell_line"]

# %%
table = ol.differential(scaled, treatment, reference="untreated", blocks=person).table
upregulated = table["statistic"].nlargest(300).index

# %% [markdown]
# The *Gene Ontology* (GO) is a catalogue of thousands of gene sets, which it calls terms. It knows genes by their
# symbols, such as FKBP5, and `study.names` gives those. We test the terms of 10 to 500 genes. That is multiple testing
# again, so we read the adjusted P values, q.

# %%
go, tested = ol.human_go(), study.names(table.index)
result = ol.enrich(study.names(upregulated), go, background=tested, min_size=10, max_size=500)

# %% tags=["remove-input"]
report.show_figure(
    "The best terms for the raised genes. Bars that pass the dashed line have q below 0.05. BP "
    "marks a biological process, and CC a place in or around the cell.",
    plotting.plot_term_bars(result, count=8),
    simulated=False,
)
report.show_text(
    f"{(result['q_value'] < 0.05).sum()} of {len(result):,} terms have q below 0.05. GO's",
    "terms nest inside one another, so these are far fewer separate findings.",
)

# %% [markdown]
# **Exercise 2. Diagnose.** A colleague argues that their way of picking genes must work, because its list is enriched.
# Try a way that ignores the drug, and takes the 300 most abundant genes. How many terms have q below 0.05?

# %% tags=["exercise"]
abundant = study.names(scaled.log.mean(axis=1).nlargest(300).index)
# Variant: abundant = abundant.iloc[:40]
# Fill in: ol.enrich for `abundant`, with the background and sizes used above
abundant_result = ol.enrich(abundant, go, background=tested, min_size=10, max_size=500)
abundant_term_count = sum(
    abundant_result["q_value"] < 0.05
)  # Fill in: count the values of q below 0.05
ob.check_answer(
    abundant_term_count,
    1207,
    within=0.05,
    hint="Copy the line that made `result`, with `abundant` as the list.",
    mistakes={1954: "Those are P values. Count the column q_value."},
)
report.show_text(f"The top-ranked term is ‘{abundant_result['name'].iloc[0]}’.")
# Enrichment shows that a list is not random. It does not show that the list has anything to do
# with the groups.

# %% [markdown]
# ## How it fails: the wrong background
#
# Pick 2,000 of the tested genes **at random**, so that the list means nothing. Test it against the tested genes, and
# then against every gene in GO, as a web tool does if it is given no background.

# %%
annotated = go.genes.intersection(tested)
random_genes = rng.choice(annotated, 2000, replace=False)
correct_result = ol.enrich(random_genes, go, background=annotated, min_size=10, max_size=2000)
biased_result = ol.enrich(random_genes, go, background=go.genes, min_size=10, max_size=2000)

# %% tags=["remove-input"]
term_counts = [
    (enrichment["q_value"] < 0.05).sum() for enrichment in (correct_result, biased_result)
]
report.show_figure(
    "The best terms of a random list, against the wrong background.",
    plotting.plot_term_bars(biased_result, count=5),
    simulated=False,
)
report.assert_claim(
    term_counts[0] == 0 < term_counts[1],
    f"The right background gives no term with q below 0.05. The wrong one gives {term_counts[1]}.",
)

# %% [markdown]
# The second result describes the genes that these cells express, and says nothing about our list. **The
# background is the genes that could have been on your list.** That is why `enrich` has no default for it.
#
# ## How it fails: genes are not drawn one by one
#
# Fisher's test supposes that each gene is drawn independently. But genes with one job rise and fall together, so when
# one gets on a list by luck, it brings its partners. Make a false comparison: two untreated samples against the two
# others.

# %%
untreated = scaled.log.loc[:, treatment == "untreated"]
random_groups = pd.Series(["a", "a", "b", "b"], index=untreated.columns)
null_genes = ol.differential(untreated, random_groups).table["effect"].nlargest(300).index
fisher_result = ol.enrich(
    study.names(null_genes), go, background=tested, min_size=10, max_size=500
)
sum(fisher_result["q_value"] < 0.05)

# %% [markdown]
# The background is right, the groups mean nothing, and many terms are enriched. They describe how these four people
# happen to differ.
#
# ## GSEA, and tests that need no list
#
# *Gene set enrichment analysis* (GSEA) uses no cut-off. It walks down the ranking of all genes, stepping up at each
# member of the set and down at every other gene. The *enrichment score* is the furthest that this running sum gets from
# zero. In our toy, the 20 lipid genes head the list `measured`, so they get the highest score possible.


# %%
def compute_enrichment_score(ranking, members):
    is_member = np.isin(ranking, list(members))
    running_sum = np.where(is_member, 1 / is_member.sum(), -1 / (~is_member).sum()).cumsum()
    return running_sum[abs(running_sum).argmax()]


compute_enrichment_score(measured, lipid)

# %% [markdown]
# (The GSEA program also weights each step by the gene's statistic.) What matters most is the null. *Preranked* GSEA
# permutes the genes, and so makes the same assumption as Fisher's test. Try it on the ribosome's genes in our false
# comparison.

# %%
null_effects = ol.differential(untreated, random_groups).table["effect"]
null_ranking = study.names(null_effects.sort_values(ascending=False).index).to_numpy(dtype=str)
ribosome = go["GO:0022626"]  # the cytosolic ribosome
ribosome_score = compute_enrichment_score(null_ranking, ribosome)
permuted_scores = [
    compute_enrichment_score(rng.permutation(null_ranking), ribosome) for _ in range(99)
]
abs(ribosome_score), np.abs(permuted_scores).max()

# %% tags=["remove-input"]
report.assert_claim(abs(ribosome_score) > np.abs(permuted_scores).max())

# %% [markdown]
# No permutation of the genes reaches the set's score, although the groups mean nothing. The original GSEA avoids this
# by permuting the samples, but small studies have too few permutations.
#
# `ol.gene_set_test` also uses every gene, and works with few samples. A set must pass two tests. The *self-contained*
# test, like limma's fry, asks whether the set changes at all, with the samples as the replicates. The *competitive*
# test, like limma's cameraPR, asks whether it changes more than other genes do.

# %%
set_test_result = ol.gene_set_test(untreated, random_groups, go, annotation=study.annotation)
sum(set_test_result["q_value"] < 0.05)

# %% tags=["remove-input"]
report.assert_claim(
    sum(fisher_result["q_value"] < 0.05) > 10 and set_test_result["q_value"].min() > 0.05
)

# %% [markdown]
# It finds nothing, which is right.
#
# **Exercise 3.** How many terms does it find in the true comparison? Give it `scaled` and `treatment`, with
# `reference` and `blocks` as we gave them to `ol.differential`.

# %% tags=["exercise"]
# Variant: scaled = scaled.log.iloc[::3]
# Fill in: ol.gene_set_test on the true comparison; it needs `go` and the annotation too
true_sets = ol.gene_set_test(
    scaled, treatment, go, reference="untreated", blocks=person, annotation=study.annotation
)
true_terms = sum(true_sets["q_value"] < 0.05)  # Fill in: count the values of q below 0.05
ob.check_answer(
    true_terms,
    83,
    hint="Copy the call above. Change its first two values, and add reference= and blocks=.",
    mistakes={48: "That ignores whose cells each sample holds. Add blocks=."},
)
report.show_figure(
    "The best terms for the drug.", plotting.plot_term_dots(true_sets, count=8), simulated=False
)
steroid = true_sets.loc["GO:0071385"]
report.assert_claim(
    steroid["direction"] == "up" and steroid["q_value"] < 0.05,
    "The drug is a glucocorticoid. The term for the response to those is up, with",
    f"q = {steroid['q_value']:.2f}.",
)

# %% [markdown]
# ## What to remember
#
# - Enrichment compares a list with a background, which must be the genes that could have been on the list.
# - An enriched list is not random, but it need not be about your groups.
# - For a claim about groups, the replicates are samples, never genes. Ask of any GSEA what was permuted.
#
# ## Check yourself

# %% [markdown] tags=["quiz"]
# You tested the 12,000 genes that are expressed in liver, and 300 differ. What is the background?
# - [ ] All genes of the genome -- You would find that liver genes do liver things.
# - [x] The 12,000 -- Only those could have been on the list.
# - [ ] The 300 -- That is the list itself.
#
# Forty enriched terms all mention the cell cycle. How many findings are they?
# - [ ] Forty that confirm each other -- Terms share genes, so the same evidence is counted many times.
# - [x] Perhaps one -- Look at the genes behind them.
#
# No gene is differentially expressed, but the best 200 are enriched for immune genes. Does the treatment affect
# immunity?
# - [x] That is not shown yet -- Test the set with samples as the replicates.
# - [ ] Yes, as enrichment is a separate test -- One animal with an infection would do the same.

# %% [markdown]
# Next, Lesson 6 compares a list with another list.
