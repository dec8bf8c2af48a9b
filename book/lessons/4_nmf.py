# %% [markdown]
# # Lesson 4: Unmixing samples with NMF
#
# A tissue is a mixture of cell types, and a hybrid may be a mixture of its parents. Given only the mixtures, can we
# work out the ingredients, and how much of each there is? *Non-negative matrix factorisation* (NMF) tries to. This task
# is called *deconvolution*.
#
# **Objectives.** Mix profiles, and unmix them in four lines; read the two factors; choose a scale and a rank.
# **Time:** 50 minutes. **You need:** Lessons 0 and 2.

# %%
import numpy as np
import pandas as pd

import omics_book as ob
import omics_lib as ol
from omics_book import plotting

report = ob.start_lesson()
rng = np.random.default_rng(0)

# %% [markdown]
# ## Mixing
#
# A *profile* is the expression of every gene in one pure ingredient. Here are two made-up ones, each adding up to 100.
# A is a *marker gene* of liver, as only liver has it, and D is a marker of brain.

# %%
profiles = pd.DataFrame(
    {"liver": [60, 30, 10, 0], "brain": [0, 10, 40, 50]}, index=list("ABCD")
)
profiles

# %% [markdown]
# A sample that is three parts liver to one part brain is a weighted sum of the two.

# %%
0.75 * profiles["liver"] + 0.25 * profiles["brain"]

# %% [markdown]
# Write the *mixture proportions* of five samples as a second table. Then `@` forms all the weighted sums at once.

# %%
proportions = pd.DataFrame(
    [[1, 0.75, 0.5, 0.25, 0], [0, 0.25, 0.5, 0.75, 1]],
    index=["liver", "brain"],
    columns=["s1", "s2", "s3", "s4", "s5"],
)
x = profiles @ proportions
x

# %% [markdown]
# ## Unmixing
#
# Now forget the profiles and the proportions, and try to get them back from `x`. A *matrix* is a table of numbers, and
# to factorise one is to write it as a product. We want `w`, genes by profiles, and `h`, profiles by samples, such that
# `w @ h` is close to `x`. Neither may hold a negative number: no sample is minus 20% brain.
#
# Start with a random guess. The *loss* says how bad it is: here, the sum of the squared errors.

# %%
a = x.to_numpy()
w, h = rng.random((4, 2)), rng.random((2, 5))
((a - w @ h) ** 2).sum()

# %% [markdown]
# To improve the guess, multiply each number by a ratio: what the data hold, over what the guess gives. It is above 1
# where the guess is too low, and below 1 where it is too high. Since we only ever multiply by positive numbers,
# nothing can become negative. (You need not follow the algebra of the ratio. Watch the loss.)

# %%
for _ in range(2000):
    w *= (a @ h.T) / (w @ h @ h.T)
    h *= (w.T @ a) / (w.T @ w @ h)
((a - w @ h) ** 2).sum()

# %% [markdown]
# The loss is all but gone. We could double a profile and halve its weights without changing the product, so we must fix
# the units. Make each profile add up to 100.

# %%
(100 * w / w.sum(axis=0)).round(1)

# %% [markdown]
# Those are our two profiles, though NMF cannot know their names or their order. The library fits the same model with a
# faster method. The number of profiles to look for is the *rank*, and `ol.mixtures` turns the fit into proportions, in
# the field `shares`.

# %%
fit = ol.nmf(x, 2)
ol.mixtures(fit, x).shares.round(2)

# %% tags=["remove-input"]
for estimated_profiles in (w, fit.W.to_numpy()):
    sorted_profiles = estimated_profiles[:, np.argsort(-estimated_profiles[0])]
    report.assert_claim(
        np.allclose(100 * sorted_profiles / sorted_profiles.sum(axis=0), profiles, atol=0.5)
    )
report.assert_claim(
    np.allclose(ol.mixtures(fit, x).shares.sort_values("s5"), proportions, atol=0.01)
)

# %% [markdown]
# **Exercise 1. Diagnose.** A colleague has only the three middle samples, none of them pure. They report NMF's
# estimates as the true mixture proportions. Sample s2 is 75% liver: what is its largest proportion by their fit?

# %% tags=["exercise"]
mixed_samples = x[["s2", "s3", "s4"]]
# Variant: mixed_samples = x[["s3", "s1", "s5"]].set_axis(mixed_samples.columns, axis=1)
relative_proportions = ol.mixtures(
    ol.nmf(mixed_samples, 2), mixed_samples
).shares  # Fill in: as above, for `mixed_samples`
max_proportion = relative_proportions[
    "s2"
].max()  # Fill in: the largest value in its column "s2"
ob.check_answer(
    max_proportion,
    "a proportion well above the true 0.75",
    test=lambda value: 0.8 < value <= 1 and relative_proportions.shape == (2, 3),
    hint="Fit with ol.nmf(mixed_samples, 2), and give the fit and `mixed_samples` to ol.mixtures.",
)
# Many pairs of profiles fit these three samples perfectly, and nothing picks out the true one.
# Without pure samples, proportions are only relative: s2 has more liver than s3, and that is
# all.

# %% [markdown]
# ## Real mixtures
#
# Shen-Orr and colleagues (2010) mixed RNA from rat liver, brain and lung in known proportions, and measured 42 samples
# on microarrays. Their table is on the log scale. RNA adds up on the linear scale, so we undo the log. The table
# holds 600 of the array's probes.

# %%
study = ol.load_study("your_study", dataset="rat_mixtures")
log_values = study.layers["expression"].values
linear = 2**log_values
true_proportions = study.samples[["liver", "brain", "lung"]].astype(float)

# %% [markdown]
# Squared errors would let a few abundant genes decide everything. The *Kullback–Leibler* loss, `"kl"`, forgives larger
# errors in larger values, which are noisier in absolute terms (Lesson 0). A random start can get stuck, so we keep the
# best of four. NMF numbers its profiles, and we name each after the tissue whose pure sample holds most of it.


# %%
def estimate_proportions(table):
    shares = ol.mixtures(ol.nmf(table, 3, loss="kl", restarts=4), table).shares
    pure = true_proportions.idxmax()  # a pure sample of each tissue
    return pd.DataFrame(
        {name: shares.loc[shares[pure[name]].idxmax()] for name in true_proportions}
    )


estimated_proportions = estimate_proportions(linear)
abs(estimated_proportions - true_proportions).mean().mean()

# %% tags=["remove-input"]
report.assert_claim(abs(estimated_proportions - true_proportions).mean().mean() < 0.07)
report.assert_claim((estimated_proportions - true_proportions)["liver"].mean() > 0.05)
totals = linear[true_proportions.idxmax()].sum()
report.assert_claim(1.8 < totals.iloc[0] / totals.iloc[1:].mean() < 2.2)
true, estimated = (100 * each.stack() for each in (true_proportions, estimated_proportions))
tissue = pd.Series(true.index.get_level_values(1), true.index)
ax = plotting.plot_scatter(
    true, estimated, "True proportion, %", "Proportion by NMF, %", groups=tissue
)
ax.axline((0, 0), slope=1, color="grey", linewidth=0.8, zorder=0)
report.show_figure(
    "Each point is one tissue in one sample. On the line, NMF is exactly right.",
    ax,
    simulated=False,
)

# %% [markdown]
# The estimates follow the truth closely, although the fit never saw it. Liver comes out too high, because NMF
# divides up the *signal*, and on these probes liver RNA gives twice the signal of the others.
#
# **Exercise 2. Predict, then compute.**

# %% [markdown] tags=["quiz"]
# Lesson 0 said to work on the log scale. How will NMF do on the log values?
# - [ ] Better, since rare genes count for more -- They do, but NMF supposes that the ingredients add up.
# - [x] Worse -- Amounts of RNA add up in a mixture. Their logs do not.

# %% [markdown]
# Unmix `log_values`, and measure its error.

# %% tags=["exercise"]
# Variant: log_values = linear
log_proportions = estimate_proportions(log_values)  # Fill in: unmix the log values
log_error = (
    abs(log_proportions - true_proportions).mean().mean()
)  # Fill in: the mean error, as above
ob.check_answer(log_error, 0.098, within=0.1, hint="Repeat the two lines that judged `linear`.")
# Worse. The log of a mixture is not the mixture of the logs. Use logs to compare groups,
# and the linear scale to unmix.

# %% [markdown]
# ## How many profiles?
#
# We knew that there were three tissues. Usually the rank is the question. Fit several, and watch the loss.

# %%
losses = pd.Series({rank: ol.nmf(linear, rank, loss="kl").objective for rank in range(1, 7)})
losses / losses[1]

# %% tags=["remove-input"]
report.assert_claim(losses.is_monotonic_decreasing and losses[3] < 0.1 * losses[1])
report.show_figure(
    "The loss left at each rank. Three profiles remove over nine tenths of it.",
    plotting.plot_lines(
        (100 * losses / losses[1]).to_frame("loss"), "Rank", "Loss, % of rank 1"
    ),
    simulated=False,
)

# %% [markdown]
# The loss always falls, since one more profile can always soak up some noise. So the best fit is no guide. Look for the
# rank after which the gain falls off. `ol.nmf_survey` does that, from several random starts.

# %%
survey = ol.nmf_survey(linear, [2, 3, 4, 5], loss="kl", restarts=5)
survey

# %% tags=["remove-input"]
report.assert_claim(survey.best_rank == 3)

# %% [markdown]
# ## How it fails: stable classes in noise
#
# NMF is also used to sort samples into classes, each by its largest proportion. A popular test of a rank is whether
# different random starts give the same classes. The *cophenetic correlation* measures that, and 1 is perfect.
#
# **Exercise 3. Diagnose.** A colleague reports two classes of samples, "with a cophenetic correlation above 0.9". Give
# their test some data with no classes: each gene's values, permuted among the samples. What does rank 2 get?
# They used the default loss, squared error, so leave out `loss`.

# %% tags=["exercise"]
shuffled = ol.shuffle_within_genes(linear)
# Variant: shuffled = pd.DataFrame(np.random.default_rng(0).random((60, 30)))
null_survey = ol.nmf_survey(shuffled, [2, 3], restarts=5)  # Fill in: ranks 2 and 3, 5 restarts
cophenetic = null_survey.table.loc[
    2, "cophenetic"
]  # Fill in: its .table, row 2, column "cophenetic"
ob.check_answer(
    cophenetic,
    "a value above 0.9, from a survey of the permuted data",
    test=lambda value: 0.9 < value <= 1 and null_survey.best_rank is None,
    hint="Survey `shuffled`, without loss=. Pick one cell of a table with .loc[row, column].",
)
report.assert_claim(
    null_survey.best_rank is None, f"The survey itself is not fooled. {null_survey}."
)
# Stability shows that one fit is clearly the best, and noise can have a best fit too.

# %% [markdown]
# ## What to remember
#
# - NMF writes each sample as a sum of a few profiles, with no negative parts.
# - Unmix on the linear scale. Without pure samples, the proportions are only relative.
# - A higher rank always fits better, and stable classes can be noise. Look for where the gain falls off.
#
# ## Check yourself

# %% [markdown] tags=["quiz"]
# You factorise 10,000 genes by 12 samples at rank 3. What shape is the table of profiles?
# - [x] 10,000 by 3 -- Each profile has a value for every gene.
# - [ ] 3 by 12 -- That is the table of weights, which says how much of each profile a sample holds.
#
# Why is PCA a poor way to estimate the proportions of cell types?
# - [ ] It needs to be told the groups -- Neither method sees the groups.
# - [x] Its components have negative parts -- They describe differences between samples, not ingredients.
#
# Rank 8 has a smaller loss than rank 3. What follows?
# - [x] Nothing -- More profiles always fit better. Ask how much better.
# - [ ] There are at least 8 ingredients -- The same happens in pure noise.

# %% [markdown]
# Next, Lesson 5 asks what the genes on a list have in common.
