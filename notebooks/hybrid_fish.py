# %% [markdown] tags=["teaching"]
# # Hybrid fish: classifying a lineage by NMF
#
# Does a hybrid's liver behave like one parent's? [Wan and colleagues (2019)](https://doi.org/10.3389/fgene.2019.00911)
# sequenced bream (BSB), culter (TC), and three generations of their hybrids in each direction (BTF1 to TBF3).

# %% tags=["remove-input"]
from contextlib import nullcontext
from functools import partial

import pandas as pd

import omics_book as ob
import omics_lib as ol
from omics_book.report.chapters import hybrid_fish as sections
from omics_lib.papers.hybrid_fish import analysis

# %% tags=["remove-input", "teaching"]
paper_report = sections.start_paper_report(
    "hybrid_fish",
    {"golub": "leukaemias", "rat_mixtures": "rat tissue mixtures", "swordtail": "swordtails"},
)

# %% [markdown] tags=["teaching"]
# **Objectives.** Read a non-negative factorisation as a mixture; choose its rank; score classes on samples that the
# fit never saw; place a hybrid between its parents. **Time:** 60 minutes. **You need:** Lessons 1 and 4.
#
# ## The evidence on real data
#
# The paper sorts one replicate of each of its eight fish into six classes. It then sorts other samples, matches their
# classes to the first, and counts the samples that agree. Matching finds agreement even between random classes. To
# measure how much, we draw 24 unrelated women from GEUVADIS, call them eight fish with three replicates each, and
# follow the paper. The figure above is the result.

# %% tags=["teaching"]
null_agreement = analysis.score_agreement_in_random_groups()

# %% tags=["remove-input", "teaching"]
sections.show_claim_with_random_groups(paper_report, null_agreement)

# %% tags=["parameters"]
dataset = "simulated"  # Which data to analyse. Giving `expression` selects your own files.
title = None  # The title of the report; unset, the data set's or the file's name.
seed = 0  # Fixes the simulation, the starts and every permutation.
signal = 1.0  # Strength of the planted effects in simulated data; 0 gives pure noise.

expression = None  # Your matrix, with genes in rows and samples in columns.
samples = None  # Your sample sheet.
annotation = None  # A table from the matrix's ids to gene symbols.
organism = None  # Whose gene names and gene sets to use; unset, this is inferred from the ids.
transcripts = None  # A table from transcripts to genes, to sum the matrix by.
merge_duplicates = None  # How to merge rows that share an id; unset, they are an error.
expression_scale = None  # What the values are; unset, this is inferred.
normalise = None  # By genes (TMM), spike_ins or none; unset, genes unless that is in doubt.

group_column = None  # The sheet's column of groups; unset, `group`.
replicate_column = None  # The column of replicate sets, each with one sample of each group.
training = None  # The replicate set to train on; unset, the one most like the others.
parents = None  # The two groups that are parents; every other group is then a hybrid.
exclude_samples = None  # Samples to leave out.
relabel = None  # Corrected labels, each as sample=group or sample:column=label.

transform = None  # What NMF sees; unset, none if linear, else relative; or log, minmax.
loss = None  # What NMF minimises; unset, kl on a linear scale, else frobenius.
solver = None  # The solver of the main fit; unset, fast, but the paper's own on its data.
min_count = 10.0  # A gene needs this many reads in two samples, if the values are counts.
ranks = [2, 3, 4, 5, 6, 7]  # Ranks to survey, if below the number of samples.
rank = None  # Classes; unset, the data set's, the survey's, or the number of groups.
restarts = 20  # Random starts at each rank.
rho = 0.65  # How fast the paper's solver shortens a step that is too long.
margin = 1.5  # The equivalence margin for a hybrid's genes, as a fold change.
top_share = 0.02  # The proportion of genes that count as highly expressed in a class.

# %% [markdown] tags=["teaching"]
# ## The method, on one data set
#
# The rest of this chapter runs the method on one data set. The default is a simulation of the paper's design, in which
# we planted the classes and so know the right answer.

# %%
study = ol.load_study("hybrid_fish", **ol.select_parameters("hybrid_fish", locals()))
layer, settings = study.layers["expression"], study.settings
groups, replicates = layer.groups, layer.replicates
normalised = study.rescale(groups=groups)
complete = normalised.complete()  # a factorisation needs every value of a gene
sample_check = ol.check_samples(normalised, groups)
corrected = analysis.check_corrected_study_is_valid(study, sample_check)

# %% tags=["remove-input"]
report, is_simulated = ob.Report(study), study.kind == "simulated"

# %% [markdown]
# ## The data

# %% tags=["remove-input"]
with report.collapse("The simulated design and samples") if is_simulated else nullcontext():
    sections.show_data(report, study)
    sections.show_sample_check(report, layer, complete, sample_check, brief=True)
sections.show_flagged_samples(report, corrected, sample_check)

# %% [markdown]
# ## How many classes?
#
# Non-negative matrix factorisation (NMF) writes every sample as a mixture of a few expression profiles, without seeing
# the groups. The number of profiles is the *rank*. Each one added explains a little more, so we look for the rank after
# which that gain drops.

# %% [markdown] tags=["teaching"]
# $$A \approx W H, \qquad W \ge 0, \quad H \ge 0$$
#
# $A$ is genes by samples. Each column of $W$ is a profile, and each column of $H$ says how much of each a sample holds.
# The transform decides the result. The authors scale each gene to run from 0 to 1 and minimise the squared error, and
# so do we on their design. Other data stays on the linear scale, on which RNA mixes.

# %%
nmf_transform = settings["transform"] or analysis.select_nmf_transform(layer.scale)
nmf_loss = settings["loss"] or analysis.select_nmf_loss(nmf_transform, settings["solver"])
x = ol.nmf_input(complete.linear, nmf_transform)
surveyed = analysis.list_feasible_nmf_ranks(ranks, x) or [2]
survey = ol.nmf_survey(x, surveyed, restarts=restarts, loss=nmf_loss, seed=seed)
nmf_rank = settings["rank"] or survey.best_rank or max(2, min(groups.nunique(), surveyed[-1]))

# %% tags=["remove-input"]
sections.show_rank_survey(report, study, survey, rank=nmf_rank, transform=nmf_transform)

# %% [markdown]
# ## Which samples are in each?

# %%
options = {"solver": settings["solver"], "loss": nmf_loss, "rho": rho, "seed": seed}
start_count = min(restarts, 4) if settings["solver"] == "fast" else 1
fit_nmf = partial(ol.nmf, rank=nmf_rank, restarts=start_count, **options)
fit = fit_nmf(x)
mixtures = analysis.estimate_mixtures_by_rank(survey, fit, complete.linear)
compositions = {k: analysis.tabulate_groups_by_class(mixtures[k], groups) for k in mixtures}
classes = mixtures[nmf_rank].classes

# %% tags=["remove-input"]
sections.show_mixture_proportions(report, fit, mixtures, compositions, groups)

# %% [markdown]
# ## Which genes mark them?
#
# A marker is at least twice as high in one class as in any other. Markers describe the classes and are not a test of
# them, since noise would have markers too.

# %%
markers = ol.marker_genes(fit, complete.linear, classes=classes)

# %% tags=["remove-input"]
sections.show_marker_genes(report, study, complete, fit, markers)

# %% [markdown]
# ## Look up a gene

# %% tags=["remove-input"]
sections.show_gene_weights(report, study, complete, fit, markers)

# %% [markdown]
# ## Do the classes hold in new samples?

# %% [markdown] tags=["teaching"]
# The paper trains on the replicate set that is most like the others, and its larger test sets include the training
# samples. A *held-out* test is stricter: it keeps $W$ fixed, classifies only new samples, and matches nothing. The
# paper also reads classes from a *membership*, the proportion of sample $j$'s fitted value that profile $k$ supplies,
# averaged over the $n$ genes: $R_{kj} = \frac{1}{n} \sum_i W_{ik} H_{kj} / (WH)_{ij}$.

# %%
training_set = ol.training_samples(complete.log, groups, replicates, chosen=training)
blocks = replicates if len(training_set) < len(groups) else None  # None without usable sets
x_train, trained, held_out = x, fit, None
if blocks is not None and nmf_rank <= len(training_set):
    x_train = ol.nmf_input(complete.linear[training_set], nmf_transform)
    trained = fit_nmf(x_train)
    training_ranks = analysis.list_feasible_nmf_ranks(surveyed, x_train)
    training_fits = {k: fit_nmf(x_train, rank=k, tolerance=1e-3) for k in training_ranks}
    held_out = analysis.run_held_out_test(study, complete, trained, fit_nmf, nmf_transform)

# %% tags=["remove-input"]
if held_out:
    sections.show_training_set_classes(report, layer, trained, training_fits)
    sections.show_held_out_test(report, groups, held_out)
else:
    report.show_skipped("replicate sets with a sample for each class")

# %% [markdown]
# ## Where do the hybrids lie between their parents?
#
# If each parent's genes work in a hybrid as they do in that parent, it lies midway. We place it over all genes, and
# then gene by gene. A gene is called *like* a parent or *additive* only if an equivalence test shows that it is close
# to that level. A difference that is merely not significant leaves it *undecided*.

# %%
position_evidence, parent_names = None, settings["parents"]
if parent_names:
    positions = ol.hybrid_positions(complete.linear, groups, parent_names, blocks=blocks)
    patterns = ol.hybrid_patterns(
        normalised, groups, parent_names, blocks=blocks, margin=margin
    )
    doubtful = compositions[nmf_rank].misclassified.union(sample_check.flagged.index)
    position_evidence = analysis.assess_hybrid_positions(positions, doubtful_samples=doubtful)

# %% tags=["remove-input"]
if position_evidence:
    sections.show_hybrid_inheritance(report, study, normalised, position_evidence, patterns)
else:
    report.show_skipped("two groups named as parents")

# %% [markdown]
# ## Shared genes, and the solver

# %% [markdown] tags=["teaching"]
# The paper's evidence that the hybrids resemble BSB is a count. Of the highly expressed genes, BSB's class shares 3, 45
# and 12 with three classes of hybrids, and TC's shares none. Our copy gives no threshold, so we take the top
# `top_share` of each column of $W$. The positions above answer the same question with a confidence interval.
#
# The paper's solver takes each step *without* the rule against negative numbers and then sets those to zero, so it can
# stall. The paper says that neither the start nor the step factor `rho` changes its classes.

# %% [markdown]
# We count the genes that classes share, and compare the default solver with spectral conjugate gradients (CG).

# %%
resolved_parents = positions.parents if position_evidence else ()
shared = analysis.count_genes_shared_by_classes(
    trained, groups, resolved_parents, top_share=top_share
)
solvers = analysis.compare_nmf_solvers(x_train, nmf_rank, rho=rho, seed=seed)

# %% tags=["remove-input"]
sections.show_genes_shared_by_classes(report, shared)
sections.show_solver_comparison(report, solvers)

# %% [markdown]
# ## Can the classes be believed?
#
# They are supported if the survey finds a rank, the groups or known subgroups explain most of the mixture proportions
# in a permutation test, and any held-out test agrees.

# %% tags=["hide-input"]
group_agreement = ol.class_agreement(classes, groups, match="majority", seed=seed)
class_evidence = analysis.assess_nmf_classes(
    mixtures[nmf_rank],
    groups,
    layer.sheet,
    best_rank=survey.best_rank,
    held_out=held_out,
    seed=seed,
)

# %% tags=["remove-input"]
sections.show_class_and_hybrid_summary(
    report,
    study,
    mixtures[nmf_rank],
    best_rank=survey.best_rank,
    composition=compositions[nmf_rank],
    markers=markers,
    group_agreement=group_agreement,
    class_evidence=class_evidence,
    position_evidence=position_evidence,
)

# %% tags=["remove-input", "paper"]
if study.truth:
    recovery = analysis.compare_with_planted_classes(classes, study.truth, seed=seed)
    sections.show_planted_class_recovery(
        report, recovery, study.truth["poor"], sample_check.flagged.index
    )
sections.show_paper_comparison(report, study)

# %% [markdown] tags=["teaching"]
# ## What may be concluded
#
# - NMF returns classes at any rank, from any data. They mean something if the gain drops there, and if they are
#   associated with a variable that the fit never saw. A batch makes classes as well as biology does.
# - The profiles depend on the transform and the loss. Report both.
# - A hybrid's position does not say which parent's alleles it expresses. Reads that were mapped to one parent's genome
#   can also pull it that way.
#
# ## Exercises
#
# **1. Predict.**

# %% [markdown] tags=["quiz", "teaching"]
# You choose the rank with the smallest loss. Which do you get?
# - [ ] The true number of classes -- A further profile can always fit some of the noise.
# - [x] The largest that you tried -- That is why we look for where the gain drops.
#
# A gene differs significantly between a hybrid and one parent, and not between it and the other. What follows?
# - [ ] It is like the other parent -- Few or noisy replicates would give the same result.
# - [x] Only that it differs from the first -- Being alike needs an equivalence test.

# %% [markdown] tags=["teaching"]
# **2. Change the rank.** `fit_nmf` is `ol.nmf` with this chapter's settings, and `nmf_rank` is its rank. Fit one
# profile fewer. Which groups now share a class?

# %% tags=["exercise", "teaching"]
smaller_fit = fit_nmf(x, rank=nmf_rank - 1)  # Fill in: use `fit_nmf` on `x`
ob.check_answer(
    smaller_fit,
    "a fit of rank nmf_rank − 1",
    test=lambda answer: len(answer.H) == nmf_rank - 1,
    hint="Pass `rank`.",
)
report.show_table("Samples by group and class.", pd.crosstab(groups, smaller_fit.classes))

# %% [markdown] tags=["teaching"]
# **3. Diagnose.** A colleague sorts eight samples into six classes, matches them to an earlier result, and finds that
# six agree. How many would agree by chance? `ol.class_agreement` gives that number as `.chance`.

# %% tags=["exercise", "teaching"]
current, earlier = pd.Series([1, 2, 1, 3, 2, 4, 5, 6]), pd.Series(list("aabbcdef"))
by_chance = ol.class_agreement(current, earlier).chance  # Fill in: use ol.class_agreement
ob.check_answer(by_chance, 5.6, within=0.05, hint="Give it both series, and take `.chance`.")
# Matching alone makes most of them agree, so six is no evidence.

# %% [markdown] tags=["teaching"]
# ## References
#
# - Wan, Tang, Ren, Xiao and Liu 2019, *Frontiers in Genetics* 10:911,
#   [doi:10.3389/fgene.2019.00911](https://doi.org/10.3389/fgene.2019.00911). The min–max step and the stopping rules
#   come from the authors' program. They give their data on request.
# - The consensus measures follow Brunet et al. 2004 and the R package NMF. The patterns follow Rapp et al. 2009.

# %% [markdown]
# ## Methods

# %% tags=["remove-input"]
report.close()
