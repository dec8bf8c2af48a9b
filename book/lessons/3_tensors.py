# %% [markdown]
# # Lesson 3: Tables with three sides
#
# A table has two sides, genes and samples. Many studies have three: genes, ages and tissues, or genes, patients and
# treatments. This lesson takes such data apart, starting from a toy that you can check in your head.
#
# **Objectives.** Build a table from two lists, and a tensor from three; get the lists back; read a core.
# **Time:** 50 minutes. **You need:** Lesson 2.

# %%
import numpy as np
import pandas as pd

import omics_book as ob
import omics_lib as ol
from omics_book import plotting

report = ob.start_lesson()

# %% [markdown]
# ## A table that is one pattern
#
# Here is a made-up pattern. Something rises with age, and four genes follow it: A closely, B half as much, C not at
# all, and D in reverse. Each value is **the gene's number times the age's number**. A list of numbers like these is
# called a *vector*, and `np.outer` makes the table of all their products.

# %%
gene = pd.Series({"A": 2, "B": 1, "C": 0, "D": -2})
age = pd.Series({"young": 1, "adult": 2, "old": 3})
liver = pd.DataFrame(np.outer(gene, age), index=gene.index, columns=age.index)
liver

# %% [markdown]
# Twelve numbers, but seven describe them all. The SVD of Lesson 2 goes the other way, from a table to its vectors.
# We only need the vector for the rows.


# %%
def compute_row_vector(table):
    vectors, _, _ = np.linalg.svd(table, full_matrices=False)
    strongest = vectors[:, 0]
    return strongest / strongest[0]  # size and sign are arbitrary, so make it start with 1


compute_row_vector(liver)

# %% [markdown]
# That is our gene vector, 2, 1, 0, −2, in other units.
#
# **Exercise 1.** Get the age vector back. `liver.T` is the table turned on its side, with the ages as rows.

# %% tags=["exercise"]
# Variant: liver = liver * [1, 2, 3]
age_vector = compute_row_vector(liver.T)  # Fill in: the vector for the ages
ob.check_answer(
    age_vector, [1, 2, 3], hint="Give compute_row_vector the table whose rows are the ages."
)
# Whichever side we put in the rows, the SVD gives that side's vector. That is the whole trick.

# %% [markdown]
# ## A third side
#
# Now measure the brain too, where the same thing happens three times as strongly.

# %%
brain = 3 * liver
brain

# %% [markdown]
# Stack the two tables, like two sheets of paper. The result is a *tensor*, and its sides are called *modes*. Each value
# is now a product of three numbers: the gene's, the age's and the tissue's.

# %%
tensor = np.stack([liver, brain], axis=2)
tensor.shape  # 4 genes, 3 ages, 2 tissues

# %%
tensor[0, 2, 1]  # gene A, old, brain (Python counts from 0): 2 × 3 × 3

# %% [markdown]
# ## Unfolding
#
# The SVD needs a flat table. So lay the sheets side by side, with the genes still in the rows. This is *unfolding*.

# %%
by_gene = pd.concat({"liver": liver, "brain": brain}, axis=1)
by_gene

# %%
compute_row_vector(by_gene)

# %% [markdown]
# There is the gene vector again. For the tissue vector, unfold the same 24 numbers so that each tissue is a row.

# %%
by_tissue = pd.DataFrame({"liver": liver.stack(), "brain": brain.stack()}).T
by_tissue

# %%
compute_row_vector(by_tissue)

# %% [markdown]
# The brain is three times the liver, as we made it. Unfolding along each mode in turn, with an SVD each time, is the
# *higher-order SVD*, or HOSVD. The library's result has one table of `factors` for each mode, whose columns are that
# mode's vectors, strongest first.

# %%
toy = ol.hosvd(tensor)
for factor in toy.factors:
    print(factor[:, 0] / factor[0, 0])

# %% tags=["remove-input"]
for factor, expected in zip(toy.factors, (gene, age, [1, 3]), strict=True):
    report.assert_claim(
        np.allclose(factor[:, 0] / factor[0, 0], np.divide(expected, next(iter(expected))))
    )

# %% [markdown]
# All three agree with ours.
#
# ## Two patterns, and the core
#
# Real data hold several patterns at once. Add a second: gene C is high in young livers and low in old ones, and does
# nothing in the brain.

# %%
two_pattern_tensor = tensor.copy()
two_pattern_tensor[2, :, 0] = [6, 3, -4]
two_pattern_result = ol.hosvd(two_pattern_tensor)

# %% [markdown]
# Each mode now needs two vectors. Which gene vector goes with which age vector and which tissue vector? The *core*
# says: it holds a weight for every combination. A weight squared, as a proportion of all of them, is the proportion of
# the data that the combination accounts for.

# %%
proportions = two_pattern_result.core**2 / (two_pattern_result.core**2).sum()
proportions[0, 0, 0], proportions[1, 1, 1]

# %% tags=["remove-input"]
report.assert_claim(
    proportions[0, 0, 0] > 0.9 and proportions[0, 0, 0] + proportions[1, 1, 1] > 0.99
)
names = {"Gene": gene.index, "Age": age.index, "Tissue": ["liver", "brain"]}
report.show_figure(
    "The first two vectors of each mode. Vector 1 is the first pattern. Vector 2 is about "
    "gene C, young against old, and mainly the liver.",
    *(
        plotting.plot_heatmap(
            pd.DataFrame(factor[:, :2].round(2) + 0, index, ["vector 1", "vector 2"]),
            "Weight",
            limits=(-1, 1),
            title=f"{mode} vectors",
        )
        for (mode, index), factor in zip(names.items(), two_pattern_result.factors, strict=True)
    ),
    simulated=True,
)

# %% [markdown]
# The three first vectors go together, and so do the three second vectors. Those two combinations hold nearly
# everything. This is how to read any HOSVD: **pick the sample vectors that interest you, and let the core name the gene
# vector that goes with them.**
#
# ## A real tensor
#
# Himes and colleagues (2014) grew airway cells from four people, each with and without the steroid drug dexamethasone.
# One person's cells are a *cell line*, so that is genes by 4 cell lines by 2 treatments.

# %%
study = ol.load_study("your_study", dataset="airway")
log_values = ol.rescale(study.layers["expression"].values, "counts").log
ordered_samples = study.samples.sort_values(["cell_line", "treatment"])
ordered_samples[["cell_line", "treatment"]]

# %% [markdown]
# With the samples in that order, `reshape` folds each gene's 8 values into 4 by 2.

# %%
airway_tensor = log_values[ordered_samples.index].to_numpy().reshape(-1, 4, 2)
airway_result = ol.hosvd(airway_tensor)
airway_result

# %% [markdown]
# Look at the treatment vectors, in the columns. The rows are dexamethasone and untreated.

# %%
airway_result.factors[2]

# %% [markdown]
# The first weighs both treatments alike. The second has opposite signs, so it is the drug's effect. Now the cell-line
# vectors:

# %%
airway_result.factors[1]

# %% [markdown]
# Again the first weighs all alike, and the others set some lines against others. We want the genes that respond to the
# drug (treatment vector 2) in all lines alike (cell-line vector 1). Ask the core which gene vector goes with those.

# %%
# Every gene vector (:), the first cell-line vector (0) and the second treatment vector (1).
weights = pd.Series(airway_result.core[:, 0, 1], index=range(1, 9))  # number them from 1
weights

# %% tags=["remove-input"]
report.assert_claim(
    airway_result.factors[2][:, 0].prod() > 0.49
    and airway_result.factors[2][:, 1].prod() < -0.49
)
report.assert_claim(np.allclose(airway_result.factors[1][:, 0], 0.5, atol=0.01))
vector_number = weights.abs().idxmax()
top_genes = (
    pd.Series(airway_result.factors[0][:, vector_number - 1], log_values.index)
    .abs()
    .nlargest(6)
    .index
)
report.show_text(
    f"Gene vector {vector_number} has the largest weight in size. Here are its top-ranked genes."
)
report.show_figure(
    "Each point is a sample, and a line joins the two samples of one cell line.",
    plotting.plot_gene_panels(
        log_values,
        ordered_samples["treatment"],
        top_genes,
        names=study.names(top_genes),
        pairs=ordered_samples["cell_line"],
    ),
    simulated=False,
)

# %% [markdown]
# **Exercise 2. Change the question.** Which gene vector describes how the cell lines differ most, with or without the
# drug? That is cell-line vector 2 with treatment vector 1. `.idxmax()` names the largest value of a Series.

# %% tags=["exercise"]
# Variant: airway_result = ol.hosvd(airway_tensor[:, :, [0, 0]])
# Fill in: as `weights` above, for these two vectors (Python counts from 0)
line_weights = pd.Series(airway_result.core[:, 1, 0], index=range(1, 9))
# Fill in: the gene vector whose weight is largest in size
line_vector_number = abs(line_weights).idxmax()
ob.check_answer(
    line_vector_number,
    3,
    hint="The core's three indices are gene, cell line and treatment. Ignore signs with abs().",
    mistakes={
        2: "Either you asked about the drug again, or your Series lacks index=range(1, 9).",
        6: "That is the largest positive weight. A negative one counts as much: use abs().",
    },
)
# The drug and the cell lines have different gene vectors: the HOSVD has told them apart.

# %% [markdown]
# ## How it fails: the largest pattern is not the interesting one
#
# **Exercise 3. Diagnose.** A colleague keeps only the first vector of each mode, "because that combination accounts for
# nearly everything". How much does it account for, and what have they kept?

# %% tags=["exercise"]
squares = airway_result.core**2
# Variant: squares = squares**0.5
first_proportion = (
    squares[0, 0, 0] / squares.sum()
)  # Fill in: the proportion of the first combination
ob.check_answer(
    first_proportion, 0.994, within=0.002, hint="See how we made `proportions` for the toy."
)
report.show_text(
    f"The drug's effect is {squares[:, 0, 1].sum() / squares.sum():.1%} of the data."
)
# Their vectors weigh all samples alike. They have kept only that some genes are more abundant
# than others. Choose vectors by what they describe, not by their size.

# %% [markdown]
# ## Where the book uses it
#
# The social insects chapter has two tables for the same genes. One is expression. The other is *methylation*, a
# chemical mark on DNA. For each gene, the paper multiplies every expression value by every methylation value, just as
# `np.outer` did for us. That makes a tensor of genes by expression samples by methylation samples. `ol.tensor_fe`
# takes its HOSVD, picks the sample vectors that are associated with the groups, and selects outliers as in Lesson 2.
#
# ## What to remember
#
# - One pattern is a product of vectors, one for each mode.
# - The HOSVD finds each mode's vectors by unfolding, and the core says which belong together.
# - The largest combination is usually just the genes' levels. Choose vectors by what they describe.
# - A tensor needs a value for every combination. If each tissue came from different animals, see Lesson 7.
#
# ## Check yourself

# %% [markdown] tags=["quiz"]
# You unfold a tensor of 100 genes, 5 patients and 3 days so that the days are the rows. What shape is the table?
# - [ ] 3 by 100 -- Unfolding loses no number, and there are 1,500.
# - [x] 3 by 500 -- Each day's row holds every gene in every patient.
# - [ ] 3 by 105 -- There is a column for each combination of a gene and a patient.
#
# A tissue vector is 0.7 for liver and −0.7 for brain. What does it describe?
# - [ ] A pattern found only in liver -- That would be 1 and 0.
# - [x] A difference between liver and brain -- Opposite signs make a contrast.
# - [ ] A pattern that both share -- That would have the same sign twice.
#
# Age vector 2 rises with age. Which gene vector holds the genes that do so?
# - [x] The one with the largest core weight beside age vector 2 -- Linking the modes is what the core is for.
# - [ ] Gene vector 2 -- That was so in our toy, but each mode is sorted on its own.

# %% [markdown]
# Next, Lesson 4 takes a table apart into pieces that are never negative.
