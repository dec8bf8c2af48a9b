# %% [markdown]
# # Lesson 8: Designing a study
#
# The choices that decide a study are made before the first sample is taken, and no analysis can undo them. How many
# replicates? Which samples on which day? One leukaemia study has so many patients that we can replay small studies from
# it, and see what each choice would have cost.
#
# **Objectives.** Choose a number of replicates by power analysis; spot batch effects and avoid confounding; use pairs;
# find a failed sample; start on your own files. **Time:** 55 minutes. **You need:** Lessons 0 and 1. Lesson 2 helps.

# %%
import numpy as np
import pandas as pd
from statsmodels.stats.power import TTestIndPower

import omics_book as ob
import omics_lib as ol
from omics_book import plotting

report = ob.start_lesson()
rng = np.random.default_rng(0)

# %% [markdown]
# ## How many replicates?
#
# A *biological replicate* is a separate culture, animal or person. A *technical replicate* is the same one measured
# again, which says nothing about how they vary. Only the first kind counts here.
#
# Chiaretti and colleagues (2004) measured 95 patients with leukaemia of B cells and 33 with leukaemia of T cells. They
# used microarrays, so the values are already on the log scale. We list the patients of each kind, and wrap the analysis
# of Lesson 1 in a function.

# %%
study = ol.load_study("your_study", dataset="leukaemia")
log_values, cell_type = study.layers["expression"].values, study.samples["group"]
b_samples = list(cell_type.index[cell_type == "B"])
t_samples = list(cell_type.index[cell_type == "T"])


# %%
def run_gene_tests(samples):
    return ol.differential(ol.rescale(log_values[samples], "log"), cell_type[samples])


small_result = run_gene_tests(b_samples[:3] + t_samples[:3])
small_result

# %% [markdown]
# What did this study of three against three miss? We set the last 18 patients of each kind aside, and treat their
# differentially expressed genes as the truth. The proportion of the true effects that a study finds is its *power*.

# %%
large_result = run_gene_tests(b_samples[-18:] + t_samples[-18:])
true_genes = large_result.discoveries()
# .isin says of each gene whether it is in the list.
true_genes.isin(small_result.discoveries()).mean()

# %% [markdown]
# One small study may be lucky or unlucky. So draw several of each size from the other patients, and do it for the genes
# that change at least twofold as well.

# %%
twofold = true_genes[abs(large_result.table.loc[true_genes, "effect"]) >= 1]


def estimate_power(size):
    b_subset = list(rng.permutation(b_samples[:-18])[:size])
    t_subset = list(rng.permutation(t_samples[:-18])[:size])
    discoveries = run_gene_tests(b_subset + t_subset).discoveries()
    return {
        "all true genes": true_genes.isin(discoveries).mean(),
        "twofold": twofold.isin(discoveries).mean(),
    }


# %%
sizes = [3, 4, 6, 10, 15]
curve = pd.DataFrame(
    {n: pd.DataFrame([estimate_power(n) for _ in range(4)]).mean() for n in sizes}
).T

# %% tags=["remove-input"]
report.show_figure(
    "The proportion of the large study's significant genes that a small study finds. Each point is the "
    "mean of four studies.",
    plotting.plot_lines(100 * curve, "Patients of each kind", "Power, %"),
    simulated=False,
)
report.assert_claim(
    curve.loc[3, "twofold"] < 0.5 < curve.loc[15, "twofold"]
    and (curve["all true genes"] < curve["twofold"]).all(),
    f"Three a group find only {curve.loc[3, 'twofold']:.0%} of the twofold changes. Fifteen",
    f"find {curve.loc[15, 'twofold']:.0%} of those, and",
    f"{curve.loc[15, 'all true genes']:.0%} of all changes.",
)

# %% [markdown]
# Power depends on the effect divided by the standard deviation. Working out how many replicates a test needs is a
# *power analysis*. For one gene, statsmodels can do it. We ask for an 80% chance of finding a doubling, at P below
# 0.001 since we test many genes. On the log scale, a typical gene has an SD of about 0.3 among these patients. What if
# yours have more?

# %%
for sd in (0.3, 0.5, 1.0):
    required_size = TTestIndPower().solve_power(effect_size=1 / sd, alpha=0.001, power=0.8)
    print(f"SD {sd}: {np.ceil(required_size):.0f} in each group")

# %% tags=["remove-input"]
report.assert_claim(0.25 < log_values[b_samples].std(axis=1).median() < 0.35)

# %% [markdown]
# So no one number suits every study. To plan yours, run a small *pilot study*. `ol.forecast` is a power analysis for
# all genes. It estimates their effects and noise from the pilot, and gives the expected number of significant genes in
# a larger study, with a range from `low` to `high`.

# %%
pilot = b_samples[:4] + t_samples[:4]
forecast = ol.forecast(
    ol.rescale(log_values[pilot], "log"), cell_type[pilot], sizes=[4, 10, 20]
)
forecast

# %% [markdown]
# **Exercise 1.** Was the power analysis right? Count the significant genes of a new study of ten against ten, from
# patients who were not in the pilot.

# %% tags=["exercise"]
new_samples = b_samples[4:14] + t_samples[4:14]
# Variant: new_samples = new_samples[4:-4]
observed_count = len(
    run_gene_tests(new_samples).discoveries()
)  # Fill in: the number of significant genes
ob.check_answer(
    observed_count, 421, within=0.03, hint="Use run_gene_tests(), .discoveries() and len()."
)
report.assert_claim(
    forecast.loc[10, "low"] <= observed_count <= forecast.loc[10, "high"],
    "That is inside the predicted range, which is wide: so small a pilot says little.",
)

# %% [markdown]
# ## Batch effects and confounding
#
# Samples that are handled together, on one day or with one kit, form a *batch*, and they come out slightly alike. That
# is a *batch effect*. Take eight B-cell samples, and simulate a batch: the last four were prepared on Tuesday, which
# shifted every gene.

# %%
x = log_values[b_samples[:8]]
day = pd.Series(["Monday"] * 4 + ["Tuesday"] * 4, index=x.columns, name="day")
batch_effect = np.random.default_rng(0).normal(0, 1, size=len(x))
x = x + np.outer(batch_effect, day == "Tuesday")

# %% [markdown]
# Now pretend to test a drug, which really does nothing. In the convenient plan, the controls are done on Monday and the
# treated samples on Tuesday.

# %%
confounded = pd.Series(["control"] * 4 + ["treated"] * 4, index=x.columns)
ol.differential(x, confounded)

# %% [markdown]
# Every one of these is a false positive, and the test has made no mistake: the groups do differ. Drug and day are
# *confounded*. They always go together, so nothing in the data can say which is the cause. Ask the library to allow for
# the day, and it can only raise an error.

# %%
try:
    ol.differential(x, confounded, blocks=day)
except ol.InputError as error:
    print(error)

# %% [markdown]
# The cure costs nothing: **put both groups in every batch.** `pd.crosstab` counts the samples of each kind, and is the
# quickest check of any plan.

# %%
balanced = pd.Series(["control", "treated"] * 4, index=x.columns, name="group")
pd.crosstab(day, balanced)

# %% tags=["remove-input"]
report.assert_claim(len(ol.differential(x, confounded).discoveries()) > 1000)
report.show_figure(
    "Real samples with a simulated batch. Each point is a sample, placed by PCA so that "
    "similar ones lie close. The two clusters are the two days. (a) In the convenient plan "
    "they look like an effect of the drug. (b) In the balanced plan they cannot.",
    plotting.plot_sample_pca(x, confounded, title="Convenient"),
    plotting.plot_sample_pca(x, balanced, title="Balanced"),
    simulated=True,
)

# %% [markdown]
# A balanced batch no longer fakes an effect, but it still adds noise. Samples that belong together like this are a
# *block*, and `blocks=day` makes the test compare samples within each day.
#
# **Exercise 2. Change the analysis.** We give the drug a real effect, doubling 300 genes. How many genes are
# significant once the test knows the day?

# %% tags=["exercise"]
with_drug = x.copy()
with_drug.loc[x.index[::20][:300], balanced == "treated"] += 1
print("Ignoring the day:", len(ol.differential(with_drug, balanced).discoveries()))
# Variant: with_drug = with_drug.iloc[:3000]
# Fill in: the number of significant genes, with blocks=day
blocked_count = len(ol.differential(with_drug, balanced, blocks=day).discoveries())
ob.check_answer(
    blocked_count, 167, within=0.03, hint="Add blocks=day to the call in the line above."
)
# The samples are the same. Writing down the day was worth all those genes.

# %% [markdown]
# ## Pairs: each subject is its own control
#
# The best block is one individual, or *subject*. In the airway study (Himes et al. 2014), cells from each of four
# people were grown with and without a drug. We picked one gene that shows why this matters.

# %%
airway = ol.load_study("your_study", dataset="airway")
airway_values = ol.rescale(airway.layers["expression"].values, "counts").log
treatment, person = airway.samples["treatment"], airway.samples["cell_line"]
gene = airway_values.loc["ENSG00000131831"]  # RAI2

# %%
pairs = gene.groupby([person, treatment]).mean().unstack()
pairs["change"] = pairs["dexamethasone"] - pairs["untreated"]
pairs

# %% tags=["remove-input"]
name = airway.names(pd.Index([gene.name])).iloc[0]
report.assert_claim(
    (pairs["change"] > 0).all() and pairs["untreated"].max() > pairs["dexamethasone"].min()
)
report.show_figure(
    f"The gene {name}. (a) As two groups, the samples overlap. (b) With each person's two "
    "samples joined, the drug's is always higher.",
    plotting.plot_by_group(gene, treatment, "Expression, log2"),
    plotting.plot_by_group(gene, treatment, "Expression, log2", pairs=person),
    simulated=False,
)

# %% [markdown]
# People differ more than the drug moves them, but the change is nearly the same in each. The *paired t test* works on
# the changes alone: their mean, divided by its standard error.

# %%
pairs["change"].mean() / (pairs["change"].std() / np.sqrt(4))

# %% [markdown]
# `blocks=person` does that for every gene at once, and Lesson 9 shows how. Without it, this gene is lost.

# %%
options = {"method": "t", "reference": "untreated"}
paired = ol.differential(airway_values, treatment, blocks=person, **options).table.loc[
    gene.name
]
unpaired = ol.differential(airway_values, treatment, **options).table.loc[gene.name]
pd.DataFrame({"paired": paired, "unpaired": unpaired}).T[["effect", "statistic", "p_value"]]

# %% tags=["remove-input"]
report.assert_claim(
    np.isclose(paired["statistic"], 2 * pairs["change"].mean() / pairs["change"].std())
)
report.assert_claim(paired["p_value"] < 0.01 and unpaired["p_value"] > 0.05)

# %% [markdown]
# ## A failed sample
#
# Some samples go wrong. We simulate that in the airway study, by adding noise to every gene of its last sample.

# %%
degraded = airway_values.copy()
degraded.iloc[:, -1] += np.random.default_rng(0).normal(0, 1, size=len(degraded))
ol.differential(degraded, treatment)

# %% [markdown]
# Most of Lesson 1's significant genes are gone, because one odd sample makes every gene look noisy. To find it without
# being told, use the *correlation* between samples: a number that is 1 when two lists of values rise and fall together
# perfectly, and 0 when they are unrelated. For each sample, we take the second highest. (The highest is with itself.)

# %%
degraded.corr().apply(lambda column: column.nlargest(2).min())

# %% [markdown]
# One sample has no close neighbour. `ol.check_samples` works on the same idea.

# %%
ol.check_samples(degraded, treatment)

# %% tags=["remove-input"]
flagged = ol.check_samples(degraded, treatment).flagged.index
report.assert_claim(list(flagged) == [degraded.columns[-1]])
original_count, degraded_count, excluded_count = (
    len(ol.differential(values, treatment[values.columns]).discoveries())
    for values in (airway_values, degraded, degraded.drop(columns=flagged))
)
report.assert_claim(
    degraded_count < original_count / 2 and excluded_count > degraded_count,
    f"With the simulated failure there are {degraded_count:,} significant genes. Without that",
    f"sample, the other seven give {excluded_count:,}.",
)

# %% [markdown]
# Drop a sample for a reason that you can state, and report that you did. "The list got longer" is not a reason: that is
# using the data twice. And plan a spare replicate in each group, so that you can afford to lose one.
#
# **Exercise 3. Diagnose.** A colleague's study of five against five finds next to nothing, and they conclude that the
# two leukaemias are alike. Which of their samples are mislabelled? The result of `ol.check_samples` has a table
# `.flagged`.

# %% tags=["exercise"]
colleague_values = log_values[b_samples[10:15] + t_samples[10:15]]
colleague_values.columns = list("ABCDEFGHIJ")
colleague_labels = pd.Series(list("BBTBBTTTBT"), index=colleague_values.columns)
print(ol.differential(colleague_values, colleague_labels))
# Variant: colleague_labels = pd.Series(list("BTBBBTTBTT"), colleague_values.columns)
sample_check = ol.check_samples(colleague_values, colleague_labels)  # Fill in: the check
mislabelled = sample_check.flagged.index  # Fill in: the index of its table of flagged samples
ob.check_answer(
    mislabelled,
    {"C", "I"},
    hint="ol.check_samples takes the table and the labels. End with .flagged.index.",
)
print(sample_check)
# Two tubes were swapped. Confirm it from the lab's records, or from a T-cell marker.

# %% [markdown]
# ## What to remember
#
# - Three replicates miss most changes, above all the small ones. Plan with a pilot and a power analysis.
# - Put every group in every batch, and write the batch down.
# - Pair when you can, and tell the test about the pairs.
# - Look at the samples before you look at the genes.
#
# ## Check yourself

# %% [markdown] tags=["quiz"]
# You can pay to sequence 12 samples, to compare two diets in mice. Which plan has the most power?
# - [x] Six mice on each diet -- Most of the noise is between animals, and only more animals average it out.
# - [ ] Two mice on each diet, each sequenced three times -- That is still two replicates a group.
#
# All your patients were sequenced in March, and all your controls in June. What can fix that?
# - [ ] A stricter cut-off on q -- The difference between the months is real, and can be very significant.
# - [ ] Giving the month as a block -- No month holds both groups, so there is nothing to compare within it.
# - [x] Preparing and sequencing both groups together -- Confounding is cured at the bench.
#
# Each of five patients gave a tumour and a healthy sample. What is the block?
# - [x] The patient -- Each tumour is then compared with the same person's healthy tissue.
# - [ ] Tumour or healthy -- That is the group, the thing that you want to compare.

# %% [markdown]
# ## Your own study
#
# You need two files. One is the table of counts, with a row for each gene and a column for each sample. The other is
# the sample sheet, with a row for each sample:
#
# ```text
# sample,group,day
# A1,control,Monday
# A2,treated,Monday
# A3,control,Tuesday
# A4,treated,Tuesday
# ```
#
# Then type this in a terminal, and open `report/report.html`:
#
# ```text
# omics-book run your_study -p expression counts.csv -p samples sheet.csv -p formula "~ day + group" -o report
# ```
#
# The formula says "compare the groups, allowing for the day". Leave it out if you have no blocks. The report takes the
# steps of these lessons: it normalises, checks the samples, tests genes and gene sets, and runs a permutation test and
# a power analysis. To see one first, run `omics-book run your_study -o example`.
#
# Next, Lesson 9 explains such formulas.
