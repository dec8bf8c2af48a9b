# %% [markdown]
# # Lesson 2: PCA with genes as the points
#
# Lesson 1 tested one gene at a time. But genes move together: a cause, such as being a queen ant and not a worker,
# shifts many at once. *Principal component analysis* (PCA) finds the main patterns in a table without being told the
# groups. Two of this book's papers use it to pick genes.
#
# **Objectives.** Find a component by turning a line; read loadings and scores; select genes as outliers; see why
# outliers need not be differentially expressed. **Time:** 50 minutes. **You need:** Lessons 0 and 1.

# %%
import numpy as np
import pandas as pd

import omics_book as ob
import omics_lib as ol
from omics_book import plotting

report = ob.start_lesson()

# %% [markdown]
# ## A cloud of genes
#
# Make up 500 genes in three workers and three queens, the two *castes*, on the log scale. Each gene has its own level,
# plus noise. In the first ten we plant a difference: five are higher in queens, and five lower.

# %%
rng = np.random.default_rng(0)
caste = pd.Series(["worker"] * 3 + ["queen"] * 3, index=["w1", "w2", "w3", "q1", "q2", "q3"])
level = rng.normal(8, 2, size=(500, 1))
x = pd.DataFrame(level + rng.normal(0, 0.3, size=(500, 6)), columns=caste.index)
x.loc[0:4, caste == "queen"] += 3
x.loc[5:9, caste == "queen"] -= 3

# %% [markdown]
# We *standardise* each sample: subtract its mean and divide by its standard deviation, so that all count alike. Then we
# look at just two samples, and draw each gene as a point.

# %%
z = (x - x.mean()) / x.std()

# %% tags=["remove-input"]
planted = pd.Series("planted", range(10))
report.show_figure(
    "Each point is a gene. Most lie along the diagonal, because a gene that is abundant in one "
    "animal is abundant in the other. The planted genes lie off it.",
    plotting.plot_scatter(z["w1"], z["q1"], "In worker w1", "In queen q1", groups=planted),
    simulated=True,
)

# %% [markdown]
# ## Turning a line
#
# Draw a line through the middle of the cloud, and give each gene one number: its position along that line. That number
# is a weighted sum of the two samples, and the line's angle sets the weights.


# %%
def project_genes(degrees):
    angle = np.radians(degrees)
    return np.cos(angle) * z["w1"] + np.sin(angle) * z["q1"]


project_genes(0).var(), project_genes(45).var(), project_genes(135).var()

# %% tags=["remove-input"]
views = {}
for degrees in (0, 20, 45, 90, 135):
    ax = plotting.plot_scatter(z["w1"], z["q1"], "In worker w1", "In queen q1", groups=planted)
    direction = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    ax.axline((0, 0), direction, color="black", linewidth=1)
    ax.set_aspect("equal")
    views[f"{degrees}°"] = (f"Variance along the line: {project_genes(degrees).var():.2f}", ax)
report.show_explorer("Angle", views, start="20°", simulated=True)

# %% [markdown]
# The variance is largest at 45°, where the line runs along the cloud. That line is the first *principal component*. The
# second is at right angles to it, at 135°, and takes what is left. Each component has two sets of numbers:
#
# - a *loading* for each sample, which is its weight in the sum;
# - a *score* for each gene, which is its position along the line.
#
# **Most books and programs use these two words the other way round.** They take the samples as the points, so samples
# have scores and genes have loadings. We follow the papers, which take the genes as the points. The algebra is the
# same.
#
# **Exercise 1. Predict, then compute.**

# %% [markdown] tags=["quiz"]
# Which genes lie furthest along the second component?
# - [ ] The most abundant -- Those lie furthest along the first, the diagonal.
# - [x] Those that differ most between the two animals -- The second line runs across the diagonal.

# %% [markdown]
# Find the ten, in either direction. `abs` drops the sign, and `.nlargest(10).index` names the ten largest values.

# %% tags=["exercise"]
# Variant: z = z.set_axis(z.index[::-1])
second_scores = project_genes(135)  # Fill in: the positions along the line at 135 degrees
extreme_genes = (
    abs(second_scores).nlargest(10).index
)  # Fill in: the ten genes furthest from zero
ob.check_answer(
    extreme_genes,
    set(range(10)),
    hint="Take abs(second_scores) first, so that both ends count. End with .index, for the names.",
)
# They are the planted genes. At 135° the weights are −0.71 for the worker and 0.71 for the
# queen, so the score measures the difference between the two.

# %% [markdown]
# ## All six samples
#
# With six samples the cloud has six dimensions, and we cannot try every angle. The *singular value decomposition* (SVD)
# is the piece of algebra that finds all the best lines at once, the longest first. It gives three results. The last
# holds the loadings, with a row for each component, which `.T` turns into a column.

# %%
_, _, right_vectors = np.linalg.svd(z, full_matrices=False)
loadings = pd.DataFrame(right_vectors.T, index=z.columns, columns=range(1, 7))
loadings[[1, 2, 3]]

# %% [markdown]
# Component 1 weighs all samples alike, so it measures a gene's level. Component 2 has one sign for workers and the
# other for queens, although PCA never saw the labels. (Which side is positive is arbitrary.) Component 3 is noise.
#
# The scores are weighted sums again. The operator `@` forms them all: each gene's row, times each column of weights.

# %%
scores = z @ loadings

# %% tags=["remove-input"]
report.assert_claim(np.sign(loadings[2]).groupby(caste).mean().prod() == -1)
report.show_figure(
    "The same genes, by their scores. Component 2 picks out the planted ones.",
    plotting.plot_scatter(
        scores[1], scores[2], "Score on component 1", "Score on component 2", groups=planted
    ),
    simulated=True,
)

# %% [markdown]
# ## From scores to a list
#
# A gene whose score lies far from the rest is an *outlier*. Measure that distance in standard deviations.

# %%
distance = abs(scores[2]) / scores[2].std()
distance.nlargest(12)

# %% [markdown]
# Ten genes stand apart. The papers draw the line by asking how seldom a normal distribution would reach so far, and
# then correct for the number of genes as in Lesson 1. `ol.pca_fe` does that (`fe` is for feature extraction, the
# papers' name for picking genes). It also chooses the component whose loadings best separate the groups.

# %%
result = ol.pca_fe(x, caste)
result

# %%
sorted(result.outliers)

# %% tags=["remove-input"]
report.assert_claim(set(result.outliers) == set(range(10)) and np.isclose(result.group_p, 0.1))

# %% [markdown]
# Those are the same ten genes.
#
# Choosing the component used the labels, so the rule of Lesson 1 applies. `group_p` makes that choice again under every
# permutation of the labels, and says how often some component separates the groups as well. Here it is 0.1, the
# smallest possible for three against three.
#
# **Exercise 2. Diagnose.** A colleague plants the same effect in 200 of the 500 genes, and expects a list of 200. How
# many outliers do they get?

# %% tags=["exercise"]
widely_changed = x.copy()
widely_changed.loc[10:104, caste == "queen"] += 3
widely_changed.loc[105:199, caste == "queen"] -= 3
# Variant: widely_changed = x
outlier_count = len(
    ol.pca_fe(widely_changed, caste).outliers
)  # Fill in: the number of outliers in `widely_changed`
ob.check_answer(
    outlier_count,
    0,
    hint="Call ol.pca_fe on `widely_changed` and `caste`, and take len() of its .outliers.",
    mistakes={10: "That is the answer for `x`. Use `widely_changed`."},
)
# The changed genes inflate the standard deviation that they are measured against. A gene
# cannot stand out when so many are like it. The moderated t test has no such limit.

# %% [markdown]
# ## Real data
#
# Golub and colleagues (1999) studied 38 patients with two kinds of acute leukaemia, lymphoblastic (ALL) and myeloid
# (AML). They used *microarrays*, an older method than RNA-seq, in which a spot called a *probe* glows with the amount
# of one gene's RNA.

# %%
study = ol.load_study("your_study", dataset="golub")
log_values = np.log2(study.layers["expression"].values)
leukaemia = study.samples["group"]

# %%
golub_result = ol.pca_fe(log_values, leukaemia)
golub_result

# %% tags=["remove-input"]
component = golub_result.components[0]
report.assert_claim(golub_result.group_p < 0.01)
report.show_figure(
    "(a) Each patient's loading on the chosen component. (b) How many probes have each "
    "score, with the outliers in red.",
    plotting.plot_by_group(
        golub_result.loadings[component], leukaemia, f"Loading on component {component}"
    ),
    plotting.plot_outlier_scores(golub_result),
    simulated=False,
)

# %% [markdown]
# A component separates the two diseases, and hardly any permutation does as well. Most PCA plots that you will meet
# show the samples, as panel (a) does. We use them in Lesson 8 to look for trouble.
#
# ## How it fails: outliers without a difference
#
# Take only the patients with one subtype, ALL of the B cells, and split them by the toss of a coin. No gene can truly
# differ between such groups.

# %%
b_cell_values = log_values.loc[:, study.samples["subtype"] == "ALL-B"]
tosses = np.random.default_rng(0).choice(["heads", "tails"], size=19)
random_groups = pd.Series(tosses, index=b_cell_values.columns)
null_result = ol.pca_fe(b_cell_values, random_groups)
null_result

# %% tags=["remove-input"]
report.assert_claim(
    len(null_result.outliers) > 5 and null_result.group_p > 0.05,
    f"The rule still selects {len(null_result.outliers)} probes. Only group_p shows that their",
    "component is not associated with the groups.",
)

# %% [markdown]
# Real genes differ in how much they vary, so every component has more far-out scores than a normal distribution allows.
# The rule finds them whether or not the component has anything to do with the groups.
#
# **Exercise 3. Change the method.** How many differentially expressed probes does the moderated t test of Lesson 1 find
# between heads and tails?

# %% tags=["exercise"]
# Variant: b_cell_values = b_cell_values + 5 * (random_groups == "heads")
significant_count = len(
    ol.differential(b_cell_values, random_groups).discoveries()
)  # Fill in: use ol.differential
ob.check_answer(
    significant_count,
    0,
    hint="Give ol.differential `b_cell_values` and `random_groups`, and take len() of its .discoveries().",
)
# None, which is right. It asks of each gene whether the groups differ. The outlier rule asks
# only whether the gene is unlike other genes.

# %% [markdown]
# ## What to remember
#
# - A component is a pattern over samples. Loadings describe the pattern, and scores say which genes follow it.
# - PCA finds the largest patterns, whatever causes them.
# - Almost any data have outliers. Read `group_p` before you read the list.
#
# ## Check yourself

# %% [markdown] tags=["quiz"]
# You run `pca_fe` on 20,000 genes in 8 samples. How many loadings does one component have?
# - [x] 8 -- There is one weight for each sample.
# - [ ] 20,000 -- That is the number of scores. (Programs that take samples as the points swap the two words.)
#
# A second program gives the same component with every sign reversed. Which is right?
# - [ ] The one in which the treated samples are positive -- PCA does not know the groups.
# - [x] Both -- A line has two ends. Reverse the loadings and the scores, and nothing changes.
#
# You get 150 outliers and `group_p` = 0.6. What do you report?
# - [ ] 150 genes that differ between the groups -- Tossing a coin gave us outliers too.
# - [ ] The best 20, to be safe -- They are only the most extreme on a component that may mean nothing.
# - [x] That no component was shown to be associated with the groups -- The outliers follow some other pattern, or
#   noise.

# %% [markdown]
# Next, Lesson 3 carries the same idea to data that have three sides.
