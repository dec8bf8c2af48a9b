# %% [markdown] tags=["teaching"]
# # Your study: from a table of counts to an answer
#
# This is the ordinary analysis that any study needs first. Here it asks what the steroid dexamethasone does to human
# airway cells. For the same report on your own files, run
# `omics-book run your_study -p expression counts.csv -p samples sheet.csv -o report`.

# %% tags=["remove-input"]
from functools import partial

import omics_book as ob
import omics_lib as ol
from omics_book.report.chapters import your_study as sections
from omics_lib.papers.your_study import analysis

# %% [markdown] tags=["teaching"]
# **Objectives.** Check samples before trusting them; state a comparison; read an effect, its interval and its q value;
# judge whether a list of genes would hold in a new study. **Time:** 45 minutes. Lessons 0, 1 and 8 give the background.

# %% tags=["parameters"]
dataset = "airway"  # Which data to analyse. Giving `expression` selects your own files.
title = None  # The title of the report; unset, the data set's or the file's name.
seed = 0  # Fixes every random permutation and resampling.

expression = None  # Your matrix, with genes in rows and samples in columns.
samples = None  # Your sample sheet.
annotation = None  # A table from the matrix's ids to symbols; unset, the organism's.
organism = None  # Whose gene names and gene sets to use; unset, this is inferred from the ids.
gene_sets = None  # Gene sets: GMT, GAF or gene-to-term tables; unset, Hallmark, Reactome, GO.
ontology = None  # An OBO file, to extend gene sets to their parent terms.
transcripts = None  # A table from transcripts to genes, to sum the matrix by.
merge_duplicates = None  # How to merge rows that share an id; unset, they are an error.
expression_scale = None  # What the expression values are; unset, this is inferred.

group_column = None  # The sheet's column of groups; unset, `group`.
reference = None  # The group that effects are measured from; unset, the control or the first.
contrast = None  # The group compared with it; unset, each of the others.
subject_column = None  # The column that pairs samples from one subject.
replicate_column = None  # The column of batches or replicate sets.
covariates = None  # Other columns to adjust for.
formula = None  # A model in place of the groups, such as "~ batch + genotype * treatment".
contrasts = None  # What to report, such as ["treated vs control", "dose"]; unset, every term.
exclude_samples = None  # Samples to leave out.
relabel = None  # Labels to correct, each as "sample=group".

genes = None  # Genes to report on whatever they do, by symbol or id.
min_count = 10.0  # Reads that a gene needs, in as many samples as the smallest group has.
normalise = None  # By genes (TMM), spike_ins or none; unset, genes unless that is in doubt.
variance = "auto"  # One for all groups (pooled), one each (by_group), or as the data need.
min_log2_fold_change = 0.0  # Test for a change larger than this, as limma's treat does.
q = 0.05  # False discovery rate for genes and for gene sets.
permutations = 100  # Permutations to try; ten times as many in a close case.
fold_change = 2.0  # The change for which the power analysis gives a sample size.
power = 0.8  # The proportion of such changes that a new study should detect.

# %%
study = ol.load_study("your_study", **ol.select_parameters("your_study", locals()))
rna = study.layers["expression"]

# %% tags=["remove-input"]
report = ob.Report(study)

# %% [markdown]
# ## The data

# %% tags=["remove-input"]
sections.show_data(report, study)

# %% [markdown] tags=["teaching"]
# Two decisions come before any test. The *design* says what is compared, and what else the linear model adjusts for.
# *Normalisation* makes samples comparable: it corrects for library size, drops genes with few reads, and takes logs.


# %%
def fit_study(study):
    rna, settings = study.layers["expression"], study.settings
    contrasts = settings["contrasts"] or settings["contrast"]
    designs = ol.comparisons(
        rna.sheet,
        settings["formula"],
        contrasts=contrasts,
        reference=settings["reference"],
        groups=rna.groups,
        covariates=rna.covariates,
        variance=variance,
        min_log2_fold_change=min_log2_fold_change,
    )
    normalised = study.rescale(groups=designs)
    lack_of_fit = ol.run_lack_of_fit_test(normalised, designs, q=q)  # for a time or a dose
    if lack_of_fit and lack_of_fit.is_nonlinear and not contrasts:
        normalised = study.rescale(groups=designs | lack_of_fit.designs)
        lack_of_fit = ol.run_lack_of_fit_test(normalised, designs, q=q)
        slopes = {name: each for name, each in designs.items() if each.predictor is not None}
        designs = lack_of_fit.designs | slopes  # the model that fits comes first
    if not contrasts:
        designs = ol.select_simple_effects(normalised, designs, q=q) | designs
    return designs, ol.fit_model(normalised, designs), lack_of_fit


designs, normalised, lack_of_fit = fit_study(study)

# %% [markdown]
# ## Are the samples sound?

# %% [markdown]
# One swapped pair of labels can hide every gene, so each sample gets a verdict first. The page still uses the samples
# as you gave them: only your records can say what happened.

# %%
sample_check, unmodelled = analysis.check_samples_and_covariates(
    normalised, designs, rna.sheet, seed=seed
)

# %% tags=["remove-input"]
sections.show_sample_check(report, rna, normalised, sample_check)

# %% [markdown]
# ## Which genes differ?

# %% [markdown]
# Each gene gets a linear model. A few samples say little about one gene's variance, so the moderated t test borrows
# from all the others. The adjusted P value (Benjamini–Hochberg, in the column `q_value`) allows for the thousands of
# tests: it is the proportion of false positives to expect in a list that reaches down to this gene.

# %%
results = {name: ol.differential(normalised, design) for name, design in designs.items()}
evidence = {
    name: ol.assess_evidence(normalised, design, q=q, permutations=permutations, seed=seed)
    for name, design in designs.items()
}
evidence = analysis.downgrade_confounded_evidence(evidence, unmodelled)
order = analysis.rank_comparisons(designs, evidence)
requested = analysis.match_requested_genes(study, study.settings["genes"])

# %% tags=["remove-input"]
sections.show_genes(
    report,
    study,
    normalised,
    order=order,
    results=results,
    evidence=evidence,
    requested=requested,
)

# %% [markdown] tags=["teaching"]
# ### What is at stake
#
# A *sensitivity analysis* repeats the test under another choice, to show what is at stake. Here that is with any
# flagged sample left out or relabelled, and with any batch or pairing that the model leaves out.


# %%
def count_genes(results):
    return {
        f"the number of genes for {name}": len(result.discoveries(q))
        for name, result in results.items()
    }


def rerun_tests(study):
    designs, x, _ = fit_study(study)
    return count_genes({name: ol.differential(x, design) for name, design in designs.items()})


rerun_with = partial(
    ol.run_sensitivity_analysis, study, before=count_genes(results), measure=rerun_tests
)
corrected = rerun_with(ol.build_correction_parameters(study, sample_check))
adjusted = rerun_with(analysis.build_adjustment_parameters(study, unmodelled))

# %% tags=["remove-input"]
sections.show_sample_warnings(report, sample_check, corrected, unmodelled, adjusted)

# %% [markdown]
# ### F tests of whole terms
#
# An *F test* asks whether a gene differs between any of a factor's levels or, for an interaction, whether the effect
# of one factor depends on the other. Where it does, an average over the other factor can mislead, so the *simple
# effects* within each of its levels come first. A time or a dose is also tested for *lack of fit* to a straight line.

# %%
term_tests = ol.run_term_tests(normalised, designs)

# %% tags=["remove-input"]
if len(term_tests) or lack_of_fit:
    sections.show_term_tests(
        report, study, normalised, designs[order[0]], term_tests, lack_of_fit
    )
else:
    report.show_skipped()

# %% [markdown]
# ### Comparisons side by side
#
# A gene that is significant in one comparison and not in another need not differ between them. That takes a test of
# the difference.

# %%
pair = analysis.select_comparison_pair(designs, order)
patterns = ol.compare_effects(normalised, *pair.values(), q=q) if pair else None

# %% tags=["remove-input"]
if pair:
    sections.show_comparisons_side_by_side(report, study, results, pair, patterns)
else:
    report.show_skipped()

# %% [markdown]
# ### Tables to pass on
#
# The run saves the normalised log2 values as tested, the normalisation factors and the PCA coordinates. If the model
# adjusts for batches, it also saves the values with those removed, which are for plots only: never test them.

# %%
tested = ol.get_tested_values(normalised, designs[order[0]])
batch_removed = ol.remove_batch_effects(normalised, designs[order[0]])

# %% tags=["remove-input"]
sections.save_tables(
    report,
    study,
    normalised,
    {name: results[name] for name in order},
    tested=tested,
    batch_removed=batch_removed,
)

# %% [markdown]
# ## What do they do?

# %% [markdown]
# A gene set is significant if its mean expression differs between the groups, with samples as the replicates, and its
# genes change more than other genes do. That test uses every gene and no cut-off. Significant sets are ranked by how
# far their fold changes stand out.

# %%
set_tests = {
    (name, collection): ol.gene_set_test(
        normalised, designs[name], sets, annotation=study.annotation
    )
    for name in order
    for collection, sets in study.gene_sets.items()
}
if study.gene_sets:
    gene_lists = {(name, "up"): result.up(q) for name, result in results.items()}
    gene_lists |= {(name, "down"): result.down(q) for name, result in results.items()}
    overrepresented = ol.enrich_lists(
        gene_lists,
        study.gene_sets,
        by=["comparison", "direction"],
        background=normalised.log.index,
        annotation=study.annotation,
        max_p_value=0.05,
    )

# %% tags=["remove-input"]
if study.gene_sets:
    sections.show_gene_sets(report, study, results, set_tests, overrepresented)
else:
    report.show_skipped("gene sets: set gene_sets, or an annotation with human orthologs")

# %% [markdown]
# ## Will it hold?

# %% [markdown]
# Samples differ for reasons of their own, and a few can line up with the groups by chance. A *permutation test*
# measures that: it shuffles the labels and tests again. We also ask how much of the list survives the loss of a
# sample, and what a larger study would find.

# %%
forecasts = {
    name: ol.forecast(normalised, design, q=q, seed=seed) for name, design in designs.items()
}
sample_sizes = {
    name: ol.estimate_sample_size(result, fold_change=fold_change, power=power, q=q)
    for name, result in results.items()
}

# %% tags=["remove-input"]
sections.show_robustness(
    report,
    study,
    order=order,
    results=results,
    evidence=evidence,
    forecasts=forecasts,
    sample_sizes=sample_sizes,
)
sections.show_summary(
    report,
    study,
    normalised,
    order=order,
    results=results,
    evidence=evidence,
    term_tests=term_tests,
    lack_of_fit=lack_of_fit,
    set_tests=set_tests,
    forecasts=forecasts,
    requested=requested,
)

# %% [markdown] tags=["teaching"]
# ## Exercises
#
# **1. Predict.**

# %% [markdown] tags=["quiz", "teaching"]
# A list holds 1,000 genes at q < 0.05. What does that say?
# - [ ] Each gene has a 5% chance of being false -- Genes at the top are far surer than those at the end.
# - [x] About 50 of them or fewer are expected to be false -- The q value describes the list as a whole.
# - [ ] The other genes do not change -- Most small changes are missed when samples are few.

# %% [markdown] tags=["teaching"]
# **2. Change the design.** The airway study compares each person's treated cells with the same person's untreated
# ones. How many genes are significant if the test is given only `counts` and `treatment`, without the pairing?

# %% tags=["teaching"]
airway = ol.load_study("your_study", dataset="airway")
counts, treatment = airway.rescale(), airway.layers["expression"].groups

# %% tags=["exercise", "teaching"]
unpaired = len(ol.differential(counts, treatment).discoveries())  # Fill in: as in Lesson 1
ob.check_answer(unpaired, 1881, within=0.03, hint="Test without blocks, and count the genes.")
# The differences between people now count as noise, and most of the list is lost.

# %% [markdown] tags=["teaching"]
# **3. Diagnose.** A colleague has these samples with the labels below, and finds no gene. Which are labelled wrongly?
# Let the data say, as in Lesson 8. The result's `.table` has a column `verdict`.

# %% tags=["exercise", "teaching"]
labels = treatment.set_axis(treatment.index[[0, 1, 2, 3, 5, 4, 6, 7]]).sort_index()
verdicts = ol.check_samples(counts, labels).table["verdict"]  # Fill in: each sample's verdict
flagged = verdicts.index[verdicts != "ok"]  # Fill in: the names of those that are not "ok"
ob.check_answer(
    flagged,
    "the names of two samples",
    test=lambda names: set(names) == set(labels.index[labels != treatment]),
    hint="Which function of Lesson 8 looks at the samples? Give it `counts` and `labels`.",
)
# One person's two tubes were swapped. If your records agree, the parameter `relabel` corrects it.

# %% [markdown]
# ## Methods

# %% tags=["remove-input"]
report.close()
