# %% [markdown] tags=["teaching"]
# # Vinclozolin: do two assays pick the same genes?
#
# The fungicide vinclozolin has been reported to affect rats three generations after exposure. If methylation carries
# the effect, the same genes should change in methylation and in expression.
# [Taguchi (2015)](https://doi.org/10.1186/1471-2105-16-S18-S16) ranked the genes in each assay, and counted those near
# the top of both.

# %% tags=["remove-input"]
from contextlib import nullcontext
from functools import partial

import numpy as np

import omics_book as ob
import omics_lib as ol
from omics_book.report.chapters import vinclozolin as sections
from omics_lib.papers.vinclozolin import analysis

# %% tags=["remove-input", "teaching"]
paper_report = sections.start_paper_report("vinclozolin", {"raider_ant": "raider ants"})

# %% [markdown] tags=["teaching"]
# **Objectives.** Rank genes in four ways; work out how much overlap chance gives, and why real genes give more; spot
# replicates that are not independent; doubt an enriched gene family. **Time:** 60 minutes. **You need:**
# Lessons 1, 2, 5 and 6.
#
# ## The evidence on real data
#
# We have not run the paper's arrays, which are of germ cells at embryonic days 13 and 16. But we can check its
# arithmetic: two unrelated lists of $n_a$ and $n_b$ out of $N$ genes share $n_a n_b / N$ on average.

# %% tags=["remove-input", "teaching"]
published = analysis.check_published_overlap()
sections.show_published_overlap(paper_report, published)

# %% [markdown] tags=["teaching"]
# About 60 of the genes in the paper's longer list were olfactory receptors, which made most of its enriched terms. From
# reading the shorter list it proposed chemokine signalling and leucine-rich repeat proteins as causes of inherited
# disease. But PCA ranks by the size of a change, so it favours the same variable genes whatever the groups.
#
# To see what that does, we let untreated and treated airway cells of four donors stand in for two assays. We split the
# donors two against two, in all three ways, and follow the paper. Two RNA-seq data sets are more alike than expression
# and methylation are, so this shows that the procedure can fail, not how often. These cells express too few olfactory
# receptors to test that family.

# %% tags=["teaching"]
random_groups = analysis.run_paper_method_on_random_groups(
    list_proportion=2000 / published.gene_count
)

# %% tags=["remove-input", "teaching"]
sections.show_random_group_enrichment(paper_report, random_groups)
sections.show_claim_and_verdict(paper_report, published, random_groups)

# %% tags=["parameters"]
dataset = "simulated"  # Which data to analyse. Giving `expression` selects your own files.
title = None  # The title of the report; unset, the data set's or the file's name.
seed = 0  # Fixes the simulation, and every permutation.
signal = 1.0  # Strength of the planted effects in simulated data; 0 gives pure noise.

expression = None  # Your matrix, with genes or probes in rows and samples in columns.
methylation = None  # A matrix, or a directory of NimbleGen peak tables or Bismark files.
samples = None  # Your sample sheet.
regions = None  # The regions to sum Bismark files over: a table, BED, GFF3 or GTF.
region_attribute = None  # The GFF or GTF attribute that names a gene; unset, gene_id or ID.
annotation = None  # A table or GEO platform from the matrix's ids to genes.
organism = None  # Whose gene names and gene sets to use; unset, this is inferred from the ids.
gene_sets = None  # Gene sets: GMT, GAF or gene-to-term tables.
ontology = None  # An OBO file, to extend gene sets to their parent terms.
edges = None  # Interactions: STRING links, or two genes on each row.
transcripts = None  # A table from transcripts to genes, to sum the matrix by.
merge_duplicates = None  # How to merge rows that share an id; unset, they are an error.
expression_scale = None  # What the expression values are; unset, this is inferred.
normalise = None  # By genes (TMM), spike_ins or none; unset, genes unless that is in doubt.
methylation_scale = None  # What the methylation values are; unset, this is inferred.

group_column = None  # The sheet's column of groups; unset, `group`.
reference = None  # The group that effects are measured from; unset, the first alphabetically.
contrast = None  # The group compared with it; unset, the next alphabetically.
treatment_column = None  # Two treatments in each group, for the paper's ratios.
control = "control"  # The treatment that is the control.
subject_column = None  # The column that pairs samples from one subject.
replicate_column = None  # The column of batches or replicate sets.
covariates = None  # Other columns to adjust for.
exclude_samples = None  # Samples to leave out.
relabel = None  # Corrected labels, each as sample=group or sample:column=label.

transform = None  # Scale for ranking; unset, log (none in the paper's design).
min_count = 10.0  # Reads that a gene needs, in as many samples as the smallest group has.
variance = "auto"  # One for all groups (pooled), one each (by_group), or as the data need.
strand = "both"  # Which strand's cytosines count towards a region.
repeated_peaks = "max"  # How to score a gene with several peaks on one array.
absent_peaks = "drop"  # A gene with no peak on some array is missing there, or scores zero.
sizes = None  # Cut-offs N′; unset, 20 steps to 2,000 or to a fifth of the rows.
top = None  # The N′ of the lists and the answer; unset, where limma's overlap is strongest.
q = 0.05  # False discovery rate for the calibrated tests and for enrichment.
permutations = 1000  # The maximum number of permutations in a test.

# %% [markdown] tags=["teaching"]
# ## The method, on one data set
#
# The rest of this chapter runs the paper's method, and a calibrated test, on one data set. The default is a simulation
# of the paper's design, in which we planted genes that change in both assays and so know the right answer.

# %%
study = ol.load_study("vinclozolin", **ol.select_parameters("vinclozolin", locals()))
settings, rna, dna = study.settings, study.layers["expression"], study.layers["methylation"]
requested = {"reference": settings["reference"], "contrast": settings["contrast"]}
pair = ol.shared_groups(rna.groups, dna.groups, **requested)

# %% tags=["remove-input"]
report, is_simulated = ob.Report(study), study.kind == "simulated"

# %% [markdown]
# ## The data

# %% tags=["remove-input"]
with report.collapse("The simulated design") if is_simulated else nullcontext():
    sections.show_data(report, study)

# %% tags=["remove-input", "teaching"]
sections.record_random_group_metrics(report, random_groups)

# %% [markdown] tags=["teaching"]
# Methylation arrays report peaks, so a gene may have several scores or none. The paper does not say what it did with
# either case, so both are parameters. Both assays then get the same comparison. With treatments, that is an
# interaction: (treated − control) in one group, minus the same in the other.


# %% tags=["hide-input"]
def normalise_and_test_assays(study):
    normalised = {assay: analysis.normalise_assay(study, assay) for assay in study.layers}
    return normalised, {
        assay: analysis.run_moderated_test(layer, normalised[assay], pair, variance=variance)
        for assay, layer in study.layers.items()
    }


normalised, tests = normalise_and_test_assays(study)
sample_checks = {
    assay: ol.check_samples(normalised[assay], tests[assay].design) for assay in tests
}

# %% tags=["remove-input"]
with report.collapse("The sample checks") if is_simulated else nullcontext():
    sections.show_layer_checks(report, study, normalised, sample_checks)

# %% [markdown]
# ## Do the rankings overlap?
#
# ### Four rankings of each assay

# %% [markdown] tags=["teaching"]
# Within each group, the paper divides every control array by every treated array, so two of each give four ratios. PCA
# ranks rows by the size of their score on the component that best separates the groups. The t test divides a row's
# difference $r$ by its standard error $s$. SAM uses $r / (s + s_0)$, so that a row cannot come first merely by having a
# tiny error. limma's moderated test, run above, has the same aim, and uses the arrays rather than their ratios.

# %% tags=["hide-input"]
sampling, use_log = {"permutations": permutations, "seed": seed}, settings["transform"] == "log"


def rank_by_pca_t_and_sam(assay, test_values, pca_values, *, standardise):
    layer = study.layers[assay]
    groups, covariates = layer.groups, layer.covariates
    if layer.is_control is not None:
        ratios, groups = ol.crossed_ratios(normalised[assay].linear, groups, layer.is_control)
        test_values = pca_values = np.log2(ratios) if use_log else ratios
        covariates = None
    groups = analysis.select_compared_samples(groups, pair)
    model = {"groups": groups, "covariates": covariates, **sampling}
    test = partial(ol.differential, test_values, reference=pair[0], contrast=pair[1], **model)
    pca = ol.pca_fe(pca_values, standardise=standardise, **model)
    return {"PCA": pca, "t test": test(method="t"), "SAM": test(method="sam")}


rna_values, dna_values = normalised["expression"], normalised["methylation"]
x = rna_values.log if use_log else rna_values.linear
by_rna = rank_by_pca_t_and_sam("expression", x, x, standardise=True)
by_dna = rank_by_pca_t_and_sam(
    "methylation", dna_values.log, dna_values.given, standardise=False
)

# %% tags=["remove-input"]
sections.show_pcs_used_for_ranking(report, study, {"expression": by_rna, "methylation": by_dna})

# %% [markdown]
# ### Two tests of the overlap
#
# Taguchi counts the genes in the top N′ rows of both rankings, and stops at the first cut-off N′ whose binomial P value
# is below 0.05. That assumes independent genes. Real genes are correlated, and some are noisy in both assays, so two
# rankings overlap more than random lists do, whatever the groups. Our permutation test shuffles the samples' labels,
# ranks again, and repeats the whole scan. Its P value is `scan_p`. The answer uses limma's ranking, chosen in advance.

# %% [markdown] tags=["teaching"]
# Each assay is permuted alone, since the claim fails if either is noise, and both together if they share subjects.
# For comparison we also shuffle genes within strata of similar variance, which removes only part of a false overlap.

# %%
cutoffs = analysis.list_scan_cutoffs(study, tests)
scan_options = {"sizes": cutoffs, "genes_a": rna.genes, "genes_b": dna.genes, **sampling}


def run_overlap_test(study, normalised, tests, ranking="moderated"):
    designs = (test.design for test in tests.values())
    units = {
        "subjects": analysis.get_sample_subjects(study),
        "relabel_b": not dna.shares_arrays,
    }
    return ol.overlap_test(
        *normalised.values(), *designs, ranking=ranking, **units, **scan_options
    )


methods = {"PCA": "pca", "t test": "t", "limma": "moderated", "SAM": "sam"}
evidence = {
    name: analysis.assess_overlap(run_overlap_test(study, normalised, tests, method))
    for name, method in methods.items()
}
overlap_test = evidence["limma"].test

# %% tags=["hide-input"]
scan = partial(ol.overlap_scan, **scan_options)
scans = {name: scan(by_rna[name].ranking, by_dna[name].ranking) for name in by_rna}
scans["limma"] = analysis.get_gene_shuffle_scan(overlap_test)
scans = {name: scans[name] for name in methods}
scan_false_positives = (scans["PCA"].null_best_p < 0.05).mean()

rna_strata = ol.noise_strata(
    rna_values.log, tests["expression"].design.groups, genes=rna.genes, bins=3
)
dna_strata = ol.noise_strata(dna_values.given, dna.groups, genes=dna.genes, bins=3)
pca_rankings = by_rna["PCA"].ranking, by_dna["PCA"].ranking
stratified = scan(*pca_rankings, strata=rna_strata + " | " + dna_strata)

# %% tags=["remove-input"]
sections.show_overlap_scans(report, scans, scan_false_positives)
sections.show_overlap_permutation_tests(
    report, study, scans=scans, stratified=stratified, evidence=evidence
)

# %% [markdown]
# ### Which genes are shared?
#
# The lists and the answer use one cut-off: the parameter `top`, or else the one at which limma's overlap is strongest.
# A longer list holds more of the genes that truly change in both assays, and more that are there by chance.

# %%
cutoff = settings["top"] or int(overlap_test.best["size"])
max_cutoff = int(scans["PCA"].table["size"].max())
lists = {(name, cutoff): result.genes(cutoff) for name, result in scans.items()}
lists["PCA", max_cutoff] = scans["PCA"].genes(max_cutoff)  # as in the paper's Tables 3 to 5

# %% tags=["remove-input"]
sections.show_shared_genes(
    report, study, cutoff, scans=scans, overlap_test=overlap_test, tests=tests
)

# %% [markdown]
# ## Browse the genes: which differ in each assay?
#
# The moderated t test asks this of each gene. Its adjusted P value (Benjamini–Hochberg, in the column `q_value`) is the
# proportion of false positives to expect in a list that reaches down to that gene.

# %% tags=["hide-input"]
adaptive = analysis.run_adaptive_test(rna, rna_values, pair)

# %% tags=["remove-input"]
sections.show_gene_tests(report, study, normalised, tests=tests, adaptive=adaptive)

# %% [markdown]
# ## Further checks
#
# ### Ratios are not replicates

# %% [markdown] tags=["teaching"]
# Four ratios made from four arrays share their noise, so a t test that counts them as four replicates is too sure of
# itself. We shuffle each row among the arrays, so that nothing is left to find. A calibrated test then gives P below
# 0.05 for about 5% of rows.

# %% tags=["hide-input"]
if rna.is_control is not None:
    false_positive_rates = analysis.estimate_ratio_false_positive_rate(
        rna, rna_values, pair, seed=seed
    )

# %% tags=["remove-input"]
if rna.is_control is not None:
    sections.show_array_ratio_test_error_rate(report, false_positive_rates)
else:
    report.show_skipped("a treatment column, from which ratios are made")

# %% [markdown]
# ### What do the genes do?
#
# The gene set test uses every gene's expression, with samples as the replicates. Counting terms and known interactions
# among the shared genes is Taguchi's step, and we draw no conclusion from it: lists from random groups pass it too.

# %% tags=["hide-input"]
backgrounds = {(method, size): scans[method].ranks.index for method, size in lists}
names = {"annotation": study.annotation}
if study.gene_sets:
    set_tests = {
        name: ol.gene_set_test(rna_values, tests["expression"].design, sets, **names)
        for name, sets in study.gene_sets.items()
    }
    terms = ol.enrich_lists(
        lists, study.gene_sets, background=backgrounds, by=["method", "cut_off"], **names
    )

# %% tags=["remove-input"]
if study.gene_sets:
    sections.show_enriched_terms(
        report,
        study,
        tests["expression"].comparison,
        set_tests=set_tests,
        terms=terms,
        genes=lists["PCA", cutoff],
        cutoff=cutoff,
    )
else:
    report.show_skipped("gene sets")

# %% tags=["hide-input"]
count_edges = partial(ol.interaction_enrichment, edges=study.edges, **names, **sampling)
if study.edges is not None:
    interactions = {key: count_edges(lists[key], background=backgrounds[key]) for key in lists}

# %% tags=["remove-input"]
if study.edges is not None:
    sections.show_gene_interactions(report, study, lists, interactions)
else:
    report.show_skipped("a list of interactions")

# %% [markdown]
# ### What do the flagged samples change?
#
# The study is analysed again with those samples left out or relabelled. The rest of the page uses them as given.


# %% tags=["hide-input"]
def tabulate_headline_results(tests, overlap_test):
    counts = {f"the {assay} list": len(test.discoveries(q)) for assay, test in tests.items()}
    return counts | {"the overlap's P value": overlap_test.scan_p}


def rerun_overlap_analysis(study):
    normalised, tests = normalise_and_test_assays(study)
    return tabulate_headline_results(tests, run_overlap_test(study, normalised, tests))


corrections = ol.build_correction_parameters(study, *sample_checks.values())
before = tabulate_headline_results(tests, overlap_test)
corrected = ol.run_sensitivity_analysis(
    study, corrections, before=before, measure=rerun_overlap_analysis
)

# %% tags=["remove-input"]
if corrected:
    sections.show_flagged_samples(report, corrected, *sample_checks.values())
else:
    report.show_skipped("a flagged sample")

# %% [markdown]
# ### Are the planted genes recovered?

# %% tags=["hide-input"]
if study.truth:
    candidates = {
        f"{name} at {size:,}": result.genes(size)
        for size in (cutoff, max_cutoff)
        for name, result in scans.items()
    }
    recovery = ol.recovery(candidates, study.truth["both"])

# %% tags=["remove-input"]
if study.truth:
    sections.show_planted_gene_recovery(report, recovery)
else:
    report.show_skipped("simulated data with planted genes")

# %% [markdown] tags=["paper"]
# ## Beside the paper

# %% tags=["remove-input", "paper"]
pca_interactions = {
    size: count_edges(scans["PCA"].genes(size), background=scans["PCA"].ranks.index)
    for size in (1000, 2000)
    if study.edges is not None
}
sections.show_paper_comparison(
    report,
    study,
    scans=scans,
    scan_at_1000=scan(*pca_rankings, sizes=[1000]),
    interactions=pca_interactions,
)

# %% [markdown] tags=["teaching"]
# ## What may be concluded
#
# - A small `scan_p` shows that the same genes differ between the groups in both assays. It does not show that
#   methylation caused the change in expression, and some of the shared genes are there by chance.
# - A large `scan_p` means that the data give no sign of that. Check the smallest value that the design allows: six
#   samples in two groups cannot go below 0.1, whereas the paper's eight expression arrays can.
# - If only shuffled genes make an overlap look real, suspect shared noise before shared biology.
# - An enriched family is no evidence by itself. The gene set test is, for a family that goes mostly one way.
# - The four `scan_p` values are not corrected for trying four rankings. Choose one in advance.
#
# ## Exercises
#
# **1. Predict.**

# %% [markdown] tags=["quiz", "teaching"]
# The cut-off is doubled. How does the overlap of two unrelated lists change?
# - [ ] It doubles -- Each list doubles, and so does each gene's chance of being in the other one.
# - [x] It grows fourfold -- It is the product of the two lengths, over the number of genes.
# - [ ] It stays the same -- Only its P value is alike at every cut-off.
#
# A colleague ranks each assay by variance, without the groups, and shuffling genes gives P = 0.001. What follows?
# - [ ] The treatment changes the same genes in both assays -- The groups were never used.
# - [x] Some genes vary more than others in both assays -- Any ranking that favours them will overlap.

# %% [markdown] tags=["teaching"]
# **2. Change the scan.** Scan 50 cut-offs rather than 20. How often does a shuffle reach P below 0.05 at one of them?
# `scan` is `ol.overlap_scan` with this chapter's settings. Its result keeps each shuffle's best P in `.null_best_p`.

# %% tags=["exercise", "teaching"]
# Fill in: use scan on pca_rankings, with sizes 40, 80 ... 2,000
finer_scan = scan(*pca_rankings, sizes=range(40, 2001, 40))
ob.check_answer(
    finer_scan,
    "a scan of 50 cut-offs, up to 2,000",
    test=lambda result: result.table["size"].tolist() == list(range(40, 2001, 40)),
    hint="Give scan both rankings, and a range as sizes.",
)
report.show_text(f"It does in {(finer_scan.null_best_p < 0.05).mean():.0%} of shuffles.")

# %% [markdown] tags=["teaching"]
# **3. Diagnose.** Set `signal = 0`, so that nothing is planted, and run the notebook again. Find the
# table that sets `shuffled_p` beside `scan_p`, and read the row for PCA.

# %% [markdown] tags=["quiz", "teaching"]
# With nothing planted, shuffling genes still gives a small P, and `scan_p` does not. Why do they disagree?
# - [ ] `scan_p` has too little power to see the overlap -- There is no effect to miss: you planted none.
# - [ ] Too few shuffles were made -- More would only make the small P smaller.
# - [x] Some genes top both lists under any labels -- Permuting the labels keeps that, and shuffling genes does not.

# %% [markdown] tags=["teaching"]
# ## References
#
# - Taguchi 2015, *BMC Bioinformatics* 16(Suppl 18):S16,
#   [doi:10.1186/1471-2105-16-S18-S16](https://doi.org/10.1186/1471-2105-16-S18-S16). Its printed limma contrast ends in
#   `E16.CNTL`, which we read as `E13.CNTL`.
# - Our SAM follows the R package samr. The paper used siggenes, whose default is Welch's standard error. That is the
#   same as ours for groups of equal size, but it may choose another $s_0$.

# %% [markdown]
# ## Methods

# %% tags=["remove-input"]
sections.show_study_summary(report, study, cutoff, evidence=evidence["limma"], tests=tests)

# %% tags=["remove-input"]
with report.collapse("The methods in full") if is_simulated else nullcontext():
    report.close()
