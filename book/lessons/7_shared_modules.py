# %% [markdown]
# # Lesson 7: Modules that tissues share
#
# Some genes rise and fall together from one animal to the next, because one cause drives them all. If the same genes do
# so in several tissues, that cause may act on the whole body. This lesson finds such genes, from a toy of four.
#
# **Objectives.** Read a table of correlations; tell a strong pattern from a shared one; build the HO-GSVD of a toy;
# test a search on data with nothing to find. **Time:** 50 minutes. **You need:** Lessons 1 to 3.

# %%
import numpy as np
import pandas as pd

import omics_book as ob
import omics_lib as ol
from omics_book import plotting

report = ob.start_lesson()

# %% [markdown]
# ## Genes that move together
#
# Here are four made-up genes in the livers of four animals. Each gene is *centred*: its mean has been subtracted, so a
# value says how far an animal is above or below the others.

# %%
liver = pd.DataFrame(
    [[1, 1, -1, -1], [1, 1, -1, -1], [3, -3, 3, -3], [3, -3, 3, -3]],
    index=list("ABCD"),
    columns=["animal 1", "animal 2", "animal 3", "animal 4"],
)
liver

# %% [markdown]
# A and B move together, and so do C and D. Genes that move together are *co-expressed*, and a set of them is a
# *module*. The *correlation* of two genes measures this: it is 1 if they move together perfectly, −1 if they move
# oppositely, and 0 if they are unrelated.

# %%
liver.T.corr()

# %% [markdown]
# Now the brains. They may be from other animals, since we will compare only which genes go together.

# %%
brain = pd.DataFrame(
    [[1, -1, -1, 1], [1, -1, -1, 1], [2, 2, -2, -2], [-2, -2, 2, 2]], index=list("ABCD")
)
brain.T.corr().round(2)

# %% [markdown]
# A and B move together here too: they are a shared module. C and D now move oppositely, so theirs is not shared.
#
# ## Strong is not shared
#
# With 20,000 genes we could not read such tables. Why not pool the samples, and take the first gene vector from the
# SVD, as in Lesson 3?

# %%
pooled = pd.concat([liver, brain], axis=1)
np.linalg.svd(pooled)[0][:, 0]

# %% [markdown]
# It picks C and D. The SVD finds the **strongest** pattern, even if only one tissue has it. We need to judge a pattern
# in each tissue separately. Write it as a gene vector, give each animal the weighted sum of its genes (with `@`), and
# add up the squares. We will call that the pattern's strength.


# %%
def compute_strength(vector, tissue):
    return sum((np.array(vector) @ tissue) ** 2)


compute_strength([0, 0, 1, 1], liver), compute_strength([0, 0, 1, 1], brain)

# %% [markdown]
# "C with D" is strong in the liver, and absent from the brain.
#
# **Exercise 1.** Write the vector for "A with B". How strong is it in the liver, and in the brain?

# %% tags=["exercise"]
# Variant: brain = 2 * brain
a_with_b = [1, 1, 0, 0]  # Fill in: four weights, for A, B, C and D
# Fill in: a list of its two strengths
strengths = [compute_strength(a_with_b, liver), compute_strength(a_with_b, brain)]
ob.check_answer(
    strengths, [16, 16], hint="Follow the example of C with D, with weights of 1 and 0."
)
# It is weak, but it is as strong in one tissue as in the other. That is the mark of sharing.

# %% [markdown]
# ## Dividing one tissue by another
#
# So a ratio of strengths tells us what is shared. The *HO-GSVD* (higher-order generalised SVD) takes that ratio for all
# patterns at once. First it gives each tissue a gene-by-gene table, which is like the correlations but keeps the sizes.

# %%
liver_gram, brain_gram = liver @ liver.T, brain @ brain.T
liver_gram

# %% [markdown]
# Then it divides each tissue's table by the other's, and averages the two results. To divide by a table, one multiplies
# by its *pseudo-inverse*, `pinv`. That gives 0 for any pattern that the table lacks, so **a pattern survives only if
# both tissues have it.**

# %%
w = (liver_gram @ np.linalg.pinv(brain_gram) + brain_gram @ np.linalg.pinv(liver_gram)) / 2
w.set_axis(w.index, axis=1).round(9)

# %% [markdown]
# C and D have vanished. To read the surviving patterns from such a table, we look for the vectors that it leaves
# unchanged, except in size.

# %%
w.to_numpy() @ [1, 1, 0, 0]

# %% [markdown]
# Such a vector is an *eigenvector*, and the factor by which it is multiplied, here 1, is its *eigenvalue*. Any of the
# unshared patterns would be multiplied by 0. The library finds the same vector and the same eigenvalue.

# %%
toy = ol.hogsvd({"liver": liver, "brain": brain})
print("eigenvalue:", round(toy.eigenvalues[1], 3))
toy.vectors[1].round(9)

# %% tags=["remove-input"]
report.assert_claim(
    np.allclose(w.to_numpy() @ toy.vectors[1], toy.eigenvalues[1] * toy.vectors[1])
)
report.assert_claim(np.allclose(toy.vectors[1], [0.5**0.5, 0.5**0.5, 0, 0]))

# %% [markdown]
# **Exercise 2. Diagnose.** A colleague gets an eigenvalue far above 1, and calls the module "extremely shared". Their
# brain data were saved in other units. Multiply `brain` by 10, and find the first eigenvalue.

# %% tags=["exercise"]
# Variant: liver = 2 * liver
rescaled = ol.hogsvd({"liver": liver, "brain": 10 * brain})  # Fill in: as `toy` above
inflated_eigenvalue = rescaled.eigenvalues[1]  # Fill in: its first eigenvalue
ob.check_answer(
    inflated_eigenvalue,
    50,
    hint="Use 10 * brain in the dictionary, and then take .eigenvalues[1].",
    mistakes={1: "That is the eigenvalue in the old units."},
)
# The two ratios of strengths are now 100 and 1/100, and their mean is 50. Nothing is more
# shared than before. Judge an eigenvalue against null data in the same units, never against 1.

# %% [markdown]
# ## With noise
#
# Now make 1,000 genes in three tissues. The first 20 are a shared module. The next 40 are a stronger one that only the
# fat has: a decoy.

# %%
rng = np.random.default_rng(0)


def simulate_tissue(animal_count, decoy_strength):
    x = rng.normal(size=(1000, animal_count))
    x[:20] += 2.5 * rng.normal(size=animal_count)
    x[20:60] += decoy_strength * rng.normal(size=animal_count)
    return pd.DataFrame(x)


tissues = {
    "fat": simulate_tissue(10, 4),
    "heart": simulate_tissue(10, 0),
    "muscle": simulate_tissue(10, 0),
}

# %%
shared = ol.hogsvd(tissues, centre=True)
shared

# %% tags=["remove-input"]
gene_classes, gene_indices = pd.Series(["shared"] * 20 + ["decoy"] * 40), pd.Series(range(1000))
pooled_tissues = pd.concat([x.sub(x.mean(axis=1), axis=0) for x in tissues.values()], axis=1)
first_vectors = {"Pooled SVD": pd.Series(ol.hosvd(pooled_tissues).factors[0][:, 0])}
first_vectors["HO-GSVD"] = shared.vectors[1]
report.assert_claim(shared.vectors[1].nlargest(20).index.max() < 20)
report.assert_claim(first_vectors["Pooled SVD"].nlargest(20).index.min() >= 20)
report.show_figure(
    "Each point is a gene. (a) The pooled SVD puts the decoy first. (b) HO-GSVD finds the shared module.",
    *(
        plotting.plot_scatter(
            gene_indices,
            first_vector,
            "Gene",
            "Weight in vector 1",
            groups=gene_classes,
            title=title,
        )
        for title, first_vector in first_vectors.items()
    ),
    simulated=True,
)

# %% [markdown]
# One eigenvalue stands out, though noise keeps it below 1. The module's genes stand out at one end, or *tail*, of its
# vector. `ol.icegm`, named after the vervet paper's method, turns such tails into lists, and says which tissues hold
# each.

# %%
search_result = ol.icegm(tissues)
search_result.table[["size", "tissues"]]

# %% tags=["remove-input"]
report.assert_claim(
    [set(genes) for genes in search_result.modules.values()] == [set(range(20))],
    "Those are the 20 genes that we planted, and none of the decoy's.",
)

# %% [markdown]
# ## How it fails: every vector has tails
#
# With noise, a pattern that is not shared no longer gets exactly 0, and every vector has some genes at its ends. The
# paper accepts a vector if its weights are *bimodal*, falling into two heaps, and `ol.bimodal_modules` does that. Try
# it on real data, with the two kinds of leukaemia from Lesson 2 in place of two tissues.

# %%
golub = ol.load_study("your_study", dataset="golub")
log_values = np.log2(golub.layers["expression"].values)
leukaemias = ol.split_tissues(log_values, golub.samples["group"])
len(ol.bimodal_modules(ol.hogsvd(leukaemias, centre=True)))

# %% [markdown]
# Are those modules real? Run the same search on *null data*, which keep all that they can of the real data except what
# we claim. `ol.unshare` keeps each tissue's own patterns, but hands them to different genes in each, so nothing is
# shared.

# %%
unshared = ol.unshare(leukaemias)
len(ol.bimodal_modules(ol.hogsvd(unshared, centre=True)))

# %% tags=["remove-input"]
report.assert_claim(ol.bimodal_modules(ol.hogsvd(unshared, centre=True)))

# %% [markdown]
# It finds modules where there are none, so its count on the real data proves nothing. `ol.icegm` is stricter: a module
# must do better than permuted copies of the data, in at least two tissues.
#
# **Exercise 3. Change the search.** Does the stricter search pass the same check? Count its `.modules` in the null
# data.

# %% tags=["exercise"]
# Variant: unshared = tissues
null_module_count = len(ol.icegm(unshared).modules)  # Fill in: use ol.icegm
ob.check_answer(
    null_module_count, 0, hint="Give ol.icegm the null data, and take len() of its .modules."
)
print("In the real data:", len(ol.icegm(leukaemias).modules))
# A search that finds nothing in null data, and something in real data, has told us something.

# %% [markdown]
# ## What to remember
#
# - A module is a set of genes that move together across samples. It needs no groups.
# - Pooling finds what is strong. The HO-GSVD finds what is shared, by taking ratios between tissues.
# - Any search returns something. Run it on null data before you believe it.
#
# ## Check yourself

# %% [markdown] tags=["quiz"]
# Your livers are from 10 mice, and your brains from 12 others. Which method can take both?
# - [x] The HO-GSVD -- It compares gene-by-gene tables, so only the genes must match.
# - [ ] The HOSVD -- A tensor needs every animal in every tissue.
#
# Fifty genes are all far higher in liver than in brain. Does that make them a module?
# - [ ] Yes, they behave alike -- Centring each gene in each tissue removes that difference.
# - [x] No -- They must also rise and fall together from animal to animal.
#
# In a study of ageing, you find a module that all tissues share. What drives it?
# - [ ] Age -- The search never saw the ages.
# - [x] Anything that differs between the animals -- Sex, an infection or the hour of sampling would all do. Test the
#   module against age before you say so.

# %% [markdown]
# Next, Lesson 8 plans a study, and starts you on your own files.
