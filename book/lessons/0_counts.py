# %% [markdown]
# # Lesson 0: From reads to comparable numbers
#
# A gene has twice as many reads in one sample of cells as in another. Is it twice as active? Often it is not. This
# lesson takes a table of counts, as it comes from the sequencing lab, and turns it into numbers that can be compared.
#
# **Objectives.** Say what a count measures; normalise for library size and composition; say why TPM is not enough; tell
# Poisson variation from overdispersion; read a log2 fold change. **Time:** 55 minutes. **You need:** Python's
# variables, lists and functions. We explain pandas as we go.
#
# In JupyterLab, run each cell with Shift+Enter. The folded cells draw figures and check your answers: run them too. In
# an exercise, compute from the variables that you are given, and type in no numbers that they hold: if your teacher
# marks the notebook, your code is run again on other data.
#
# The first cell loads numpy for arithmetic, pandas for tables, and this book's own Python library, `ol`.

# %%
import numpy as np
import pandas as pd

import omics_book as ob
import omics_lib as ol
from omics_book import plotting

report = ob.start_lesson()
rng = np.random.default_rng(0)  # the same random numbers on every run

# %% [markdown]
# ## What a count is
#
# A cell copies a gene into RNA when it uses it, and the amount of that RNA is the gene's *expression*. *RNA-seq*
# measures it for all genes at once. The RNA of a *sample*, such as one culture, is cut into pieces, and a machine
# spells out a few million of them, picked more or less at random. Each is a *read*. A gene's *read count* is the number
# of reads that came from it.
#
# Himes and colleagues (2014) took airway muscle cells from four people, and grew each person's cells with and without
# the steroid drug dexamethasone. Independent samples that were treated in the same way are *replicates*, so there are
# four replicates of each treatment.

# %%
study = ol.load_study("your_study", dataset="airway")
sample_metadata = study.samples
counts = study.layers["expression"].values.astype(int)
counts.shape

# %% [markdown]
# `counts` is a pandas table, or DataFrame, with a row for each gene and a column for each sample. `sample_metadata` is
# the *sample sheet*, which says what each sample is. `.loc[rows, columns]` picks a part of a table by name.

# %%
ppia, fkbp5 = "ENSG00000196262", "ENSG00000096060"  # the Ensembl ids of two genes
untreated, treated, treated_deep = "SRR1039508", "SRR1039513", "SRR1039517"  # three samples
counts.loc[[ppia, fkbp5], [untreated, treated, treated_deep]]

# %% [markdown]
# The second gene, FKBP5, is switched on by the drug, which only the last two samples had. The first is PPIA, which
# every cell needs in plenty. Yet its count differs twofold between those two treated samples. Why?
#
# ## Library size: some samples are read more than others
#
# A sample's total number of reads is its *library size*, or sequencing depth. It is set by the lab and the machine, not
# by the cells. `.sum()` adds up each column.

# %%
library_size = counts.sum()
library_size[[treated, treated_deep]]

# %% [markdown]
# The second sample was read twice as deeply, so nearly every gene has more reads in it. The remedy is to
# compare proportions of the total. They are tiny, so we multiply by a million, which gives *counts per million* (CPM).

# %%
cpm = counts / library_size * 1_000_000
cpm.loc[ppia, [treated, treated_deep]]

# %% [markdown]
# Most of PPIA's difference has gone. The library has a function for this, and `np.allclose` tells us whether two
# tables agree. (We come to `tmm` next.)

# %%
np.allclose(cpm, ol.cpm(counts, tmm=False))

# %% tags=["remove-input"]
report.assert_claim(np.allclose(cpm, ol.cpm(counts, tmm=False)))
report.assert_claim(library_size[treated_deep] > 2 * library_size[treated])
report.assert_claim(0.8 < cpm.loc[ppia, treated_deep] / cpm.loc[ppia, treated] < 1.25)
panels = [
    plotting.plot_scatter(
        library_size / 1e6, values.loc[ppia], "Library size, millions of reads", label
    )
    for values, label in ((counts, "PPIA, reads"), (cpm, "PPIA, CPM"))
]
for panel in panels:
    panel.set_ylim(0, 1.1 * panel.get_ylim()[1])
report.show_figure(
    "Each point is one sample. (a) PPIA's count follows the library size. (b) Its CPM does not.",
    *panels,
    simulated=False,
)

# %% [markdown]
# **Exercise 1.** A gene has 300 reads in a sample of 5 million, and 450 in a sample of 15 million. By what factor does
# its CPM change from the first sample to the second?

# %% tags=["exercise"]
reads_before, size_before = 300, 5_000_000
reads_after, size_after = 450, 15_000_000
# Variant: reads_after = 900
cpm_before = reads_before / size_before * 1_000_000
cpm_after = reads_after / size_after * 1_000_000  # Fill in: the CPM in the second sample
factor = cpm_after / cpm_before  # Fill in: the second CPM divided by the first
ob.check_answer(
    factor,
    0.5,
    hint="Divide each count by the library size of its own sample.",
    mistakes={1.5: "That compares the raw counts.", 2: "Divide the other way round."},
)
# The count rose by half, and the gene's proportion of the reads was halved.

# %% [markdown]
# ## Composition: one gene can crowd out the rest
#
# Proportions add up to a whole, so if one gene takes more, the others must get less. Here are five made-up genes, in
# molecules for each cell. Only E changes.

# %%
molecules = pd.DataFrame(
    {"before": [10, 20, 30, 20, 20], "after": [10, 20, 30, 20, 120]}, index=list("ABCDE")
)
molecules

# %% [markdown]
# The machine does not see cells. It takes a fixed number of reads from whatever RNA it is given, so all that it can
# report is each gene's proportion.

# %%
proportions = molecules / molecules.sum()
ratio = proportions["after"] / proportions["before"]
ratio

# %% [markdown]
# Four genes that did not change seem to have halved. This is a *composition effect*, or composition bias. To undo it we
# must assume something, and the usual assumption is that **most genes do not change**. Then the typical ratio is the
# artefact, and we divide it out. For "typical" we take the median, the middle value, which one extreme gene cannot
# move.

# %%
ratio / ratio.median()

# %% [markdown]
# That is the truth that we started from. Does it matter in real data? Compare two samples, on the genes
# with plenty of reads in both.

# %%
pair_counts = counts[[untreated, treated]]
is_abundant = pair_counts.min(axis=1) >= 100  # axis=1 works along each row
real_ratio = cpm.loc[is_abundant, treated] / cpm.loc[is_abundant, untreated]
real_ratio.median()

# %% [markdown]
# The typical gene seems lower in the treated sample. The library's correction is called *TMM*, the trimmed mean of M
# values. It has the same idea: drop the genes with extreme ratios, and average the rest. It gives each sample a factor
# by which to multiply its library size. edgeR uses TMM, and DESeq2's *size factors* use a median of ratios, much like
# ours.

# %%
factors = ol.tmm_factors(pair_counts)
factors[treated] / factors[untreated]

# %% tags=["remove-input"]
tmm_ratio = factors[treated] / factors[untreated]
corrected = real_ratio / tmm_ratio
report.assert_claim(
    tmm_ratio < 0.95 and abs(tmm_ratio / real_ratio.median() - 1) < 0.05,
    f"The two nearly agree. By plain CPM, {(real_ratio < 1).mean():.0%} of these genes are",
    f"lower in the treated sample. After TMM, {(corrected < 1).mean():.0%} are.",
)

# %% [markdown]
# Making samples comparable in this way is called *normalisation*. `ol.cpm` includes TMM unless you switch it off.
#
# ### Why TPM is not enough
#
# A long gene gives more reads than a short one. *Transcripts per million* (TPM) divides each count by the gene's length
# before taking proportions, so it compares genes within a sample. But each sample still adds up to a million.

# %%
gene_length = pd.Series([1, 2, 1, 4, 2], index=list("ABCDE"))  # in thousands of bases
toy_reads = molecules.mul(gene_length, axis=0)
reads_per_length = toy_reads.div(gene_length, axis=0)
tpm = reads_per_length / reads_per_length.sum() * 1_000_000
tpm["after"] / tpm["before"]

# %% [markdown]
# The four unchanged genes seem to halve, just as before. TPM, like the older FPKM, does not correct for composition. It
# also hides how many reads lie behind a value, which the next section needs. Give a test counts whenever you have them.
#
# **Exercise 2. Diagnose.** A drug doubles the RNA of genes A to D, and leaves E alone. Correct for composition as we
# did above. What ratio does E seem to have?

# %% tags=["exercise"]
drug = pd.DataFrame({"before": [10, 20, 30, 20, 20], "after": [20, 40, 60, 40, 20]})
drug.index = list("ABCDE")
# Variant: drug = drug.assign(after=[30, 60, 90, 60, 20])
drug_proportions = drug / drug.sum()
drug_ratio = drug_proportions["after"] / drug_proportions["before"]
apparent_ratio = (
    drug_ratio["E"] / drug_ratio.median()
)  # Fill in: E's ratio, after the correction
ob.check_answer(
    apparent_ratio,
    0.5,
    hint="Take drug_ratio['E'], and divide it by the median of all the ratios.",
    mistakes={0.556: "That is still E's plain ratio. Divide it by the median, not the mean."},
)
# The one gene that did not change seems to have halved, because most genes did change.
# Counts alone cannot reveal this. It takes spike-ins: foreign RNA, added in a known amount
# for each cell.

# %% [markdown]
# ## Poisson variation: small counts are imprecise
#
# Reads are picked at random, so reading the same RNA again gives a different count. Let a gene make up 10 in every
# million molecules. `rng.binomial` simulates taking a million reads and counting that gene's, here eight times over.

# %%
rng.binomial(1_000_000, 10 / 1_000_000, size=8)

# %% [markdown]
# Nothing differs between these eight but luck. The *standard deviation* (SD) says how far values typically lie from
# their mean. Such counts follow the *Poisson distribution*, whose SD is the square root of the mean count, as a longer
# simulation confirms. In other words the *variance*, which is the square of the SD, equals the mean.

# %%
simulated_counts = rng.binomial(1_000_000, 10 / 1_000_000, size=10_000)
print(f"simulated SD {simulated_counts.std():.2f}, square root of the mean {np.sqrt(10):.2f}")

# %% [markdown]
# **Exercise 3. Predict, then compute.**

# %% [markdown] tags=["quiz"]
# A count of 10 is uncertain by about a third of itself. What about a count of 1,000?
# - [ ] By a third too -- The SD grows only as the square root of the count.
# - [x] By a few per cent -- The square root of 1,000 is about 32.
# - [ ] By more, since its SD is larger -- Its SD is larger, but set that beside the count.

# %% [markdown]
# Confirm it by simulation.

# %% tags=["exercise"]
abundant_counts = rng.binomial(1_000_000, 1000 / 1_000_000, size=10_000)
# Variant: abundant_counts = abundant_counts + 1000
relative_sd = (
    abundant_counts.std() / abundant_counts.mean()
)  # Fill in: their SD, divided by their mean
ob.check_answer(
    relative_sd,
    0.032,
    within=0.05,
    hint="An array has the methods .std() and .mean().",
    mistakes={31.6: "That is the SD in reads. Now set it beside the mean."},
)
# The SD is ten times larger, but the count is a hundred times larger. It is good to 3%.

# %% [markdown]
# ## Overdispersion and the negative binomial
#
# Real samples also differ from one another, which is *biological variation*. Let a gene's true level vary by 20% from
# person to person around 1,000 reads, and then sequence each person.

# %%
true_levels = rng.gamma(25, 40, size=10_000)  # positive values with mean 1,000 and SD 200
person_counts = rng.poisson(true_levels)
print(f"mean {person_counts.mean():,.0f}, variance {person_counts.var():,.0f}")

# %% [markdown]
# The variance is far above the mean, which is called *overdispersion*. These counts follow the *negative binomial*
# distribution, the model of edgeR and DESeq2. With mean $\mu$, its variance is $\mu + \phi \mu^2$: Poisson variation
# plus biological variation. Solving for the *dispersion* $\phi$ gives back the square of our 20%.

# %%
(person_counts.var() - person_counts.mean()) / person_counts.mean() ** 2

# %% [markdown]
# The square root of the dispersion is the *biological coefficient of variation* (BCV). Here is the SD, as a proportion
# of the mean, of each gene in the real untreated replicates.

# %%
controls = sample_metadata.index[sample_metadata["treatment"] == "untreated"]
control_cpm = ol.cpm(counts[controls])
control_cpm = control_cpm[control_cpm.mean(axis=1) > 0.04]
variation_coefficients = control_cpm.std(axis=1) / control_cpm.mean(axis=1)

# %% tags=["remove-input"]
mean_counts = counts.loc[control_cpm.index, controls].mean(axis=1)
count_bins = 10 ** (np.log10(mean_counts) * 3).round().div(3)
curves = pd.DataFrame(
    {"real samples": variation_coefficients.groupby(count_bins).median()}
).loc[1:30_000]
bcv = variation_coefficients[mean_counts > 1000].median()
curves["negative binomial"] = (1 / curves.index + bcv**2) ** 0.5
curves["Poisson"] = curves.index**-0.5
noise_plot = plotting.plot_lines(curves, "Mean count of the gene, reads", "SD ÷ mean")
noise_plot.set_xscale("log")
noise_plot.set_xticks([1, 10, 100, 1000, 10_000], ["1", "10", "100", "1,000", "10,000"])
report.show_figure(
    f"How much a typical gene varies among {len(controls)} untreated samples. Each point is the "
    f"median of the genes with about that count. The negative binomial has a BCV of {bcv:.0%}.",
    noise_plot,
    simulated=False,
)
report.assert_claim(
    bcv > 2 * 1000**-0.5,
    "For rare genes, most of the noise is Poisson. Genes with over 1,000 reads still vary by",
    f"{bcv:.0%}, and deeper sequencing would not reduce that.",
)

# %% [markdown]
# Two things follow. Genes with almost no reads say almost nothing, so they are filtered out. And only replicates can
# show how much a gene varies, so there is no study without them.
#
# ## The log: doubling and halving become equal steps
#
# The ratio of a gene's expression in two groups is its *fold change*. On the *linear scale* that we have used so far,
# ratios are lopsided: doubling gives 2, and halving gives 0.5. The logarithm to base 2, *log2*, counts doublings
# instead.

# %%
np.log2([0.25, 0.5, 1, 2, 4, 8])

# %% [markdown]
# On this *log scale*, a difference of 1 is a doubling and −1 is a halving, for a rare gene as for an abundant one. Such
# a difference is a *log2 fold change*. Zero has no logarithm, so we add 1 first. Here is the whole recipe: filter,
# normalise, take logs.

# %%
# The genes with about 10 reads or more in at least two samples.
filtered_counts = ol.expressed(counts)
log_cpm = np.log2(ol.cpm(filtered_counts) + 1)

# %% tags=["remove-input"]
linear = ol.cpm(filtered_counts)
report.show_figure(
    "Each point is a gene, in two untreated samples. (a) On the linear scale, a few abundant "
    "genes take up the whole plot. (b) On the log scale all can be seen, and the rarest are "
    "the noisiest.",
    plotting.plot_scatter(
        linear[controls[0]], linear[controls[1]], "Sample 1, CPM", "Sample 2, CPM"
    ),
    plotting.plot_scatter(
        log_cpm[controls[0]], log_cpm[controls[1]], "Sample 1, log2", "Sample 2, log2"
    ),
    simulated=False,
)

# %% [markdown]
# `ol.rescale` does these three steps, and every analysis in this book starts with it. Its `.log` is our table.

# %%
scaled = ol.rescale(counts, "counts")
np.allclose(scaled.log, log_cpm)

# %% tags=["remove-input"]
report.assert_claim(np.allclose(scaled.log, log_cpm), scaled.note)

# %% [markdown]
# **Exercise 4.** Return to FKBP5. `.groupby` sorts its log values by treatment, so that `.mean()` gives one number for
# each. How many times higher is it with the drug?

# %% tags=["exercise"]
means = scaled.log.loc[fkbp5].groupby(sample_metadata["treatment"]).mean()
# Variant: means = means + [1, 0]
doublings = means["dexamethasone"] - means["untreated"]  # Fill in: the difference of the means
fold_change = 2**doublings  # Fill in: undo the log; in Python, 2 to the power 3 is 2**3
ob.check_answer(
    fold_change,
    15.25,
    within=0.005,
    hint="Pick each mean by name, as in means['untreated']. Their difference counts doublings.",
    mistakes={
        3.93: "That is the number of doublings. Now undo the log.",
        15.45: "That is doublings**2. You need 2 to the power of the doublings.",
        0.0656: "That is untreated over treated. Subtract the other way round.",
    },
)
# That is a log2 fold change of nearly 4.

# %% [markdown]
# ## What to remember
#
# - A count depends on the gene, on the library size, and on what the other genes are doing. Normalise before you
#   compare.
# - Normalisation assumes that most genes do not change.
# - Small counts have large Poisson variation. Large counts are overdispersed, because living things vary.
# - Work on the log scale, where a difference of 1 is a doubling.
#
# ## Check yourself

# %% [markdown] tags=["quiz"]
# Nearly every gene has about twice as many reads in sample B as in sample A. What is the likeliest reason?
# - [ ] B's cells are twice as active -- The machine takes a set number of reads, whatever the cells held.
# - [x] B was sequenced twice as deeply -- Library size multiplies every count, and CPM removes it.
# - [ ] Poisson variation -- That would move some genes up and others down.
#
# Which change is better evidence, if library sizes are equal?
# - [x] From 2,000 reads to 3,000 -- The Poisson SD is about 50 reads here. You still need replicates to rule out
#   biological variation.
# - [ ] From 2 reads to 6 -- It is threefold, but Poisson variation alone often does that.
#
# A gene's log2 fold change is −3. What happened?
# - [ ] It fell to a third -- Each step of 1 is a halving, so the steps multiply.
# - [ ] It lost three reads -- A difference of logs is a ratio, not a number of reads.
# - [x] It fell to an eighth -- That is three halvings.

# %% [markdown]
# Next, Lesson 1 asks which of these thousands of genes really respond to the drug.
