# %% [markdown]
# # Lesson 9: Linear models
#
# Few studies are one group against another. They have two genotypes and a drug, or several samples from each animal.
# One tool handles them all, and it is what the methods section of an RNA-seq paper describes: the *linear model*.
#
# **Objectives.** Write a design matrix and a contrast; test an interaction; recognise pseudoreplication, and know when
# to use a random effect; read a methods section. **Time:** 70 minutes. **You need:** Lessons 0, 1 and 8.

# %%
import numpy as np
import pandas as pd
from scipy.stats import ttest_ind

import omics_book as ob
import omics_lib as ol
from omics_book import plotting

report = ob.start_lesson()
rng = np.random.default_rng(0)

# %% [markdown]
# ## The design matrix
#
# Here is one made-up gene, on the log scale, in eight mice. Half are wild type (wt) and half are knockouts (ko), and
# half of each had a drug.

# %%
mice = pd.DataFrame({"genotype": ["wt"] * 4 + ["ko"] * 4})
mice["treatment"] = ["control", "control", "drug", "drug"] * 2
gene = pd.Series([4.9, 5.1, 6.9, 7.1, 5.9, 6.1, 6.4, 6.6])

# %% tags=["remove-input"]
conditions = mice["genotype"] + " " + mice["treatment"]
report.show_figure(
    "Each point is a mouse. The drug raises the gene by 2 in the wild type, but only by 0.5 in the knockout.",
    plotting.plot_by_group(
        gene, conditions.astype(pd.CategoricalDtype(conditions.unique())), "Expression, log2"
    ),
    simulated=True,
)

# %% [markdown]
# A linear model writes each value as a sum of a few unknown numbers, the *coefficients*, plus noise. The *design
# matrix* says which coefficients each sample gets: it has a row for each sample and a column for each coefficient.

# %%
design_matrix = pd.DataFrame({"intercept": 1, "ko": mice["genotype"] == "ko"}).astype(int)
design_matrix["drug"] = (mice["treatment"] == "drug").astype(int)
design_matrix["ko:drug"] = design_matrix["ko"] * design_matrix["drug"]
design_matrix

# %% [markdown]
# Every mouse gets the *intercept*. Knockouts add the second coefficient, and treated mice the third. Only treated
# knockouts get the last. As a *formula* this is `~ genotype + treatment + genotype:treatment`, or
# `~ genotype * treatment` for short. *Least squares* finds the coefficients that leave the smallest squared errors.

# %%
coefficients = pd.Series(np.linalg.lstsq(design_matrix, gene)[0], design_matrix.columns)
coefficients

# %% [markdown]
# Untreated wild-type mice are at 5, and untreated knockouts are 1 higher. The drug adds 2 **in the wild type**. In the
# knockout it adds 1.5 less. That difference of differences is the *interaction*.
#
# ## Contrasts
#
# A *contrast* is a question put to the model, written as a weight for each coefficient. What does the drug do, averaged
# over the genotypes? That is its coefficient plus half of the interaction, and is called its *main effect*.

# %%
coefficients @ [0, 0, 1, 0.5]

# %% [markdown]
# `ol.comparisons` builds the design matrix and the contrasts from a formula. Its estimates are the same as ours.

# %%
toy_designs = ol.comparisons(mice, "~ genotype * treatment")
toy_effects = {
    name: ol.differential(pd.DataFrame([gene]), design, method="t").table["effect"].iloc[0]
    for name, design in toy_designs.items()
}
pd.Series(toy_effects)

# %% tags=["remove-input"]
report.assert_claim(
    np.allclose(coefficients, [5, 1, 2, -1.5])
    and np.allclose(list(toy_effects.values()), [-1.5, 1.25, 0.25])
)

# %% [markdown]
# A batch or a subject is handled in the same way. It gets columns in the design matrix and no weight in the contrast,
# which is all that `blocks=` did in Lesson 8.
#
# **Exercise 1.** What does the drug do in the knockout? Write the contrast, and apply it to `coefficients`.

# %% tags=["exercise"]
# Variant: coefficients = coefficients + [1, 2, 4, 8]
knockout_contrast = [0, 0, 1, 1]  # Fill in: a list of four weights
knockout_effect = coefficients @ knockout_contrast  # Fill in: the weighted sum, with @
ob.check_answer(
    knockout_effect,
    0.5,
    hint="Subtract an untreated knockout's row of the design matrix from a treated one's.",
    mistakes={
        2: "That is the effect in the wild type.",
        -1.5: "That is the interaction alone.",
    },
)
# An effect within one level of another factor is a simple effect. In a model with an
# interaction, the coefficient named after the drug is the simple effect in the reference group.

# %% [markdown]
# ## An interaction in real data
#
# The leukaemia patients of Lesson 8 are men and women. Do the sexes differ in the same way in B-cell and in T-cell
# leukaemia? The tempting analysis tests each disease alone.

# %%
leukaemia = ol.load_study("your_study", dataset="leukaemia")
patients = leukaemia.samples.dropna(subset="sex")
log_values = leukaemia.layers["expression"].values[patients.index]


def count_genes(contrast):
    (design,) = ol.comparisons(patients, "~ group * sex", contrasts=contrast).values()
    return len(ol.differential(log_values, design).discoveries())


count_genes("male vs female in B"), count_genes("male vs female in T")

# %% tags=["remove-input"]
report.assert_claim(count_genes("male vs female in B") > count_genes("male vs female in T"))

# %% [markdown]
# **Exercise 2. Diagnose.** A colleague reports the probes on only the first list as "sex differences specific to
# B-cell leukaemia". Test that claim directly. For how many probes is the contrast `"group:sex"` significant?

# %% tags=["exercise"]
# Variant: log_values = log_values + 3 * (patients["sex"] + patients["group"] == "maleT")
interaction_count = count_genes("group:sex")  # Fill in: use count_genes
ob.check_answer(interaction_count, 0, hint="Give count_genes the name of the interaction.")
# Significant in one group and not in the other is not a significant difference. There are
# fewer T-cell patients, so that test has less power. Only the interaction tests the claim.

# %% [markdown]
# ## Pseudoreplication
#
# Two mice had a diet and two did not, and we take three biopsies from each. Here is a made-up gene.

# %%
mouse = pd.Series(np.repeat(["m1", "m2", "m3", "m4"], 3))
biopsies = pd.Series([4.9, 5.0, 5.1, 5.9, 6.0, 6.1, 5.9, 6.0, 6.1, 6.9, 7.0, 7.1])
ttest_ind(biopsies[:6], biopsies[6:]).pvalue

# %% [markdown]
# That looks significant. But a mouse's biopsies are nearly copies of each other, and the diet was given to mice. The
# mouse is the *experimental unit*, and counting its biopsies as replicates is *pseudoreplication*. Test the four means.

# %%
mouse_means = biopsies.groupby(mouse).mean()
ttest_ind(mouse_means[:2], mouse_means[2:]).pvalue

# %% [markdown]
# The evidence is gone: mice on one diet differ as much as the diets do.
#
# ## Random effects
#
# Averaging will not do if a subject's samples are treated differently, as in *repeated measures*. Nor can each subject
# have its own coefficient, since those would absorb any difference between groups of subjects. A *random effect*,
# written `(1 | subject)`, says instead that one subject's samples are correlated. A model that has one is a *mixed
# model*.
#
# In the airway study, each of four people gave two samples. Split the people into two meaningless halves, in all three
# ways, and count the significant genes without and with a random effect.

# %%
airway = ol.load_study("your_study", dataset="airway")
scaled = ol.rescale(airway.layers["expression"].values, "counts")


def count_false_positives(formula, split):
    cultures = airway.samples.assign(half=list(split))
    (design,) = ol.comparisons(cultures, formula, contrasts="half").values()
    return len(ol.differential(scaled, design).discoveries())


splits = ["aaaabbbb", "aabbaabb", "aabbbbaa"]
independent = [count_false_positives("~ treatment + half", split) for split in splits]
mixed = [
    count_false_positives("~ treatment + half + (1 | cell_line)", split) for split in splits
]
pd.DataFrame({"independent": independent, "mixed": mixed}, index=splits)

# %% tags=["remove-input"]
report.assert_claim(np.less(mixed, independent).all() and sum(mixed) > 0)

# %% [markdown]
# The first model takes four people for eight. The mixed model has fewer false positives, but still some. Like limma's
# `duplicateCorrelation`, the library uses one correlation for all genes, so genes that depend more on the subject can
# pass. That is why a report also runs a permutation test, which moves whole subjects.
#
# **Exercise 3. Diagnose.** A colleague has six cell lines in two random groups, each sequenced on three lanes of the
# machine. They test the 18 lanes. (The cell lines are real, from the GEUVADIS study, and we simulate the lanes.) Lanes
# are technical replicates, so add up each cell line's counts. How many genes remain?

# %%
geuvadis = ol.load_study("your_study", dataset="geuvadis")
men = geuvadis.layers["expression"].values.loc[:, geuvadis.samples["group"] == "male"]
men = men.sample(12, axis=1, random_state=0).astype(int)
line_groups = pd.Series(list("aaabbb"), index=men.columns[:6])
lane_counts = rng.multinomial(men[line_groups.index].to_numpy(), [1 / 3] * 3)
lanes = pd.DataFrame(lane_counts.reshape(len(men), 18), index=men.index)
cell_line = pd.Series(line_groups.index.repeat(3))
ol.differential(ol.rescale(lanes, "counts"), cell_line.map(line_groups))

# %% tags=["exercise"]
# Variant: lanes = lanes.copy()
# Variant: lanes.iloc[:300, 9:] *= 20
summed = lanes.T.groupby(cell_line).sum().T  # a column for each cell line
# Fill in: rescale `summed`, and test it against line_groups
summed_result = ol.differential(ol.rescale(summed, "counts"), line_groups)
summed_count = len(summed_result.discoveries())  # Fill in: the number of significant genes
ob.check_answer(summed_count, 0, hint="Copy the last line of the cell before, for `summed`.")
# Lanes differ only by Poisson variation, so they made every gene look precise. Sum technical
# replicates before any test. A random effect is for distinct samples from one subject.

# %% [markdown]
# **Exercise 4. Diagnose.** No model repairs a bad normalisation. Here are twelve of those cell lines, as proportions of
# a million, like TPM. We simulate one change: in the second group, one gene takes 40% of the reads. A colleague tests
# the logs. How many genes differ once `ol.rescale(tpm, "linear")` has corrected for composition?

# %%
halves = pd.Series(["a"] * 6 + ["b"] * 6, index=men.columns)
changed = men.copy()
changed.iloc[0] += (halves == "b") * men.sum() * 2 // 3
tpm = changed / changed.sum() * 1_000_000
ol.differential(np.log2(tpm + 1), halves)

# %% tags=["exercise"]
# Variant: tpm = tpm.copy()
# Variant: tpm.iloc[:300, 6:] *= 20
# Fill in: rescale `tpm`, and test it against `halves`
corrected_result = ol.differential(ol.rescale(tpm, "linear"), halves)
corrected_count = len(
    corrected_result.discoveries()
)  # Fill in: the number of significant genes
ob.check_answer(corrected_count, 1, hint="Give ol.differential the result of ol.rescale.")
# That is the one gene that we changed. It took reads from all the others, and TMM undid that.

# %% [markdown]
# ## What to remember
#
# - The design matrix describes the experiment, and a contrast asks one question of it.
# - To claim that an effect differs between groups, test the interaction.
# - Count experimental units, not columns. Sum technical replicates, and give repeated measures a random effect.
#
# ## Check yourself
#
# You can now read a methods section. This one is made up:
#
# > Liver biopsies were taken from six wild-type and six knockout mice before and after fasting. Genes with low counts
# > were removed, and library sizes were normalised by TMM. Negative binomial models with the design
# > `~ genotype * fasting` were fitted in edgeR, with empirical Bayes shrinkage of the dispersions. Genes with a
# > Benjamini–Hochberg adjusted P value below 0.05 were called differentially expressed. Pathways were tested by
# > preranked GSEA.

# %% [markdown] tags=["quiz"]
# What does the design leave out?
# - [ ] The interaction -- The `*` includes it.
# - [x] The mouse -- Each gave two biopsies, so comparing the genotypes counts twelve mice as 24.
# - [ ] Overdispersion -- The negative binomial allows for it.
#
# Which contrast shows that knockouts respond differently to fasting?
# - [ ] Knockout against wild type, after fasting -- They may have differed just as much before.
# - [x] The interaction -- It is the response of the knockouts minus that of the wild type.
#
# Why might the pathways' P values be too small?
# - [x] Genes were permuted, not samples -- A pathway's genes are correlated, so they are not independent evidence.
# - [ ] GSEA needs a list of significant genes -- It uses the ranking of all genes.

# %% [markdown]
# That ends the lessons. The site's page "In limma, edgeR and DESeq2" translates our calls to those programs, and the
# chapters put these tools to work on four papers.
