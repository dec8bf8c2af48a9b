# %% [markdown] tags=["teaching"]
# # Social insects: which genes set queens apart?
#
# A queen and a worker can be sisters, yet live quite different lives. Which genes do their brains use differently? With
# only a few insects of each caste, [Taguchi (2018)](https://doi.org/10.1186/s12859-018-2068-7) selected the genes that
# are outliers on a principal component.

# %% tags=["remove-input"]
from contextlib import nullcontext
from functools import partial

import pandas as pd

import omics_book as ob
import omics_lib as ol
from omics_book.report.chapters import social_insects as sections
from omics_lib.papers.social_insects import analysis

# %% tags=["remove-input", "teaching"]
real_studies = {
    "polistes": "the paper's wasps",
    "polistes_dominula": "a sister species",
    "termite": "termites",
    "airway": "human cells",
}
paper_report = sections.start_paper_report("social_insects", real_studies)

# %% [markdown] tags=["teaching"]
# **Objectives.** Select genes as outliers on a principal component; join two assays in a tensor; tell an outlier from
# a differentially expressed gene. **Time:** 60 minutes. **You need:** Lessons 1 to 3.
#
# ## The evidence on real wasps
#
# We have not run the paper's files. But Favreau, Geist et al. have mapped the reads of its four queens and six workers
# of *Polistes canadensis* again, and those of *P. dominula*, a sister species. Their counts cover only the 6,983 genes
# that three wasp species share. The paper's t, Wilcoxon and Kolmogorov–Smirnov tests pool the values of its outliers.

# %% tags=["remove-input", "teaching"]
wasps = analysis.load_wasp_results()
sections.show_claim_and_verdict(paper_report, wasps)
sections.show_wasps_beside_published(paper_report, wasps)

# %% [markdown] tags=["teaching"]
# The rule gives a list whether or not the castes can be told apart. Finding nothing in ten wasps does not show that
# they are alike: subsets of the sister species, whose castes do differ, show how little that design detects.

# %% tags=["remove-input", "teaching"]
sections.show_wasp_subsample_power(paper_report, wasps)

# %% tags=["parameters"]
dataset = "simulated"  # Which data to analyse. Giving `expression` selects your own files.
title = None  # The title of the report; unset, the data set's or the file's name.
seed = 0  # Fixes the simulation and every random permutation.
signal = 1.0  # Strength of the planted effects in simulated data; 0 gives pure noise.

expression = None  # Your matrix, with genes in rows and samples in columns.
samples = None  # Your sample sheet.
methylation = None  # A methylation matrix, or a directory of Bismark files.
regions = None  # The regions to sum Bismark files over: a table, BED, GFF3 or GTF.
region_attribute = None  # The GFF or GTF attribute that names a gene; unset, gene_id or ID.
annotation = None  # A table from the matrix's ids to gene symbols.
organism = None  # Whose gene names and gene sets to use; unset, this is inferred from the ids.
gene_sets = None  # Gene sets: GMT, GAF or gene-to-term tables.
ontology = None  # An OBO file, to extend gene sets to their parent terms.
transcripts = None  # A table from transcripts to genes, to sum the matrix by.
merge_duplicates = None  # How to merge rows that share an id; unset, they are an error.
expression_scale = None  # What the expression values are; unset, this is inferred.
normalise = None  # By genes (TMM), spike_ins or none; unset, genes unless that is in doubt.
methylation_scale = None  # What the methylation values are; unset, this is inferred.

group_column = None  # The sheet's column of groups; unset, `group`.
reference = None  # The group that effects are measured from; unset, the first alphabetically.
contrast = None  # The group compared with it; unset, the next alphabetically.
subject_column = None  # The column that pairs samples from one subject.
replicate_column = None  # The column of batches or replicate sets.
covariates = None  # Other columns to adjust for.
exclude_samples = None  # Samples to leave out.
relabel = None  # Corrected labels, each as sample=group or sample:column=label.

transform = None  # Scale for ranking; unset, log (none in the paper's design).
min_count = 10.0  # Reads that a gene needs, in as many samples as the smallest group has.
variance = "auto"  # One for all groups (pooled), one each (by_group), or as the data need.
strand = "both"  # Which strand's cytosines count towards a gene.
uncovered = "drop"  # For PCA, a gene with no reads is missing, or zero as in the paper.
components = None  # Expression components; unset, the one most associated with the groups.
methylation_components = None  # The same for methylation.
gene_vectors = None  # How many tensor gene vectors; unset, those near the best.
sd = "plain"  # The SD in the outlier score: the paper's, or the one that flattens the P values.
alpha = 0.01  # Threshold on the adjusted outlier score.
q = 0.05  # False discovery rate for the calibrated tests and for enrichment.
permutations = 1000  # The maximum number of permutations in a test.
null_runs = 100  # The same for the check that repeats the selection and the gene tests.

# %% [markdown] tags=["teaching"]
# ## The method, on one data set
#
# The paper analysed a wasp (*Polistes canadensis*) and an ant (*Dinoponera quadriceps*), each with expression and
# methylation, and a second wasp study with four classes. The rest of this chapter runs its method on one data set. The
# default is a simulation of the first, in which we planted the genes that differ and so know the right answer.

# %%
study = ol.load_study("social_insects", **ol.select_parameters("social_insects", locals()))
settings, rna, dna = study.settings, study.layers["expression"], study.layers.get("methylation")
requested = {"reference": settings["reference"], "contrast": settings["contrast"]}
pair = ol.shared_groups(rna.groups, (dna or rna).groups, **requested)

# %% tags=["remove-input"]
report, is_simulated = ob.Report(study), study.kind == "simulated"

# %% [markdown]
# ## The data

# %% tags=["remove-input"]
with report.collapse("The simulated design") if is_simulated else nullcontext():
    sections.show_data(report, study)

# %% tags=["remove-input", "teaching"]
sections.record_wasp_metrics(report, wasps)


# %% tags=["hide-input"]
def normalise_assay(study, assay):
    return study.rescale(assay, groups=study.layers[assay].groups)


normalised = {assay: normalise_assay(study, assay) for assay in study.layers}
sample_checks = {
    assay: analysis.check_assay_samples(study, assay, normalised[assay]) for assay in normalised
}

# %% tags=["remove-input"]
with report.collapse("The sample checks") if is_simulated else nullcontext():
    sections.show_layer_checks(report, study, normalised, sample_checks)

# %% [markdown]
# ## Selecting genes as outliers
#
# Taguchi's rule finds the principal component that separates the groups best, and selects the genes that lie furthest
# out on it. These *outliers* are candidates: whether they differ between the groups is tested further down. We add
# `group_p`, the P value of a permutation test that shuffles the group labels and repeats the search for a component.
#
# ### Expression

# %% [markdown] tags=["teaching"]
# Each sample is standardised over genes, and PCA then treats the *genes* as the points. Component $k$ gives gene $i$
# a score $u_{ki}$ and gives each sample a loading. We take the component whose loadings differ most between the
# groups, by ANOVA. A gene's distance from the bulk is
#
# $$\chi_i^2 = \sum_k \left(\frac{u_{ki}}{\sigma_k}\right)^2$$
#
# where $\sigma_k$ is the standard deviation of the scores, and the sum covers the chosen components. The upper tail
# of a chi-squared distribution turns this into `outlier_p`. Genes whose adjusted value, `outlier_q`, is below `alpha`
# are selected. Move the slider to see what the parameter `components` changes: every component has outliers.

# %%
scale = "log" if settings["transform"] == "log" else "linear"
x = getattr(normalised["expression"], scale)
rule = {"alpha": alpha, "sd": sd, "permutations": permutations, "seed": seed}
select = partial(ol.pca_fe, groups=rna.groups, covariates=rna.covariates, **rule)
selection = select(x, components=settings["components"])
component_evidence = analysis.assess_group_association(selection.search)
first_components = selection.loadings.columns[:5].union([selection.search.best])
alternatives = {k: select(x, components=k) for k in first_components}
selections, values = {"expression PCA": selection}, {"expression": x}

# %% tags=["remove-input"]
sections.show_expression_outliers(
    report, study, selection, evidence=component_evidence, alternatives=alternatives
)

# %% [markdown]
# ### Methylation

# %% [markdown] tags=["teaching"]
# A gene's methylation is the proportion of methylated reads at its cytosines. The paper's data include one synthetic
# control, and by its own account its component mostly separates that control from the insects. So we test the groups
# without any group of one sample.

# %% tags=["hide-input"]
if dna:
    m = normalised["methylation"].given
    if uncovered == "zero":
        m = ol.rescale(dna.values.fillna(0), dna.scale).given
    select_methylation = partial(ol.pca_fe, m, covariates=dna.covariates, **rule)
    methylation_pca = select_methylation(
        dna.groups, components=settings["methylation_components"]
    )
    replicated_pca = select_methylation(ol.without_lone_groups(dna.groups))
    methylation_evidence = analysis.assess_group_association(replicated_pca.search)
    shared = analysis.count_shared_outliers(selection, methylation_pca)
    selections["methylation PCA"], values["methylation"] = methylation_pca, m

# %% tags=["remove-input"]
if dna:
    sections.show_methylation_outliers(
        report, dna, methylation_pca, evidence=methylation_evidence, shared=shared
    )
else:
    report.show_skipped("methylation data")

# %% [markdown]
# ### Both assays in one tensor

# %% [markdown] tags=["teaching"]
# The paper's two lists overlapped no more than chance. To find genes that stand out in both assays, it multiplies each
# gene's expression $a_{ij}$ in sample $j$ by its methylation $b_{il}$ in sample $l$. The higher-order SVD splits that
# three-way table into gene vectors $u$, expression vectors $v$ and methylation vectors $w$:
#
# $$a_{ij}\,b_{il} = \sum_{p,q,r} G_{pqr}\; u_{pi}\; v_{qj}\; w_{rl}$$
#
# We choose the $v$ and the $w$ that separate the groups best. The core $G$ then says which gene vectors go with that
# pair, and the outlier rule is applied to them. The paper gives no rule for how many to take. Ours takes all within
# 80% of the largest, which matches both of the paper's choices.

# %%
if dna and analysis.can_build_tensor(selection, methylation_pca):
    options = {"covariates_a": rna.covariates, "covariates_b": dna.covariates, **rule}
    selections["tensor"] = ol.tensor_fe(
        x, m, rna.groups, dna.groups, gene_vectors=settings["gene_vectors"], **options
    )

# %% tags=["remove-input"]
if "tensor" in selections:
    sections.show_tensor_outliers(report, study, selections["tensor"])
else:
    report.show_skipped("two assays with genes in common, and at most 4,096 pairs of samples")

# %% [markdown]
# ### The paper's test of a list
#
# Taguchi pools the values of all selected genes and compares the groups by t, Wilcoxon and Kolmogorov–Smirnov tests.
# That counts a hundred genes from one sample as a hundred replicates. Our column `by_sample` averages the genes first,
# but even that is optimistic, because the same samples chose the component.

# %% tags=["hide-input"]
outlier_lists = {name: result.outliers for name, result in selections.items()}
pooled_tests = analysis.run_pooled_tests(study, selections, values)

# %% tags=["remove-input"]
sections.show_pooled_tests(report, pooled_tests, outlier_lists)

# %% [markdown]
# ## Browse the genes: which really differ?
#
# The moderated t test asks of each gene whether it differs between the two groups. Its adjusted P value
# (Benjamini–Hochberg, in the column `q_value`) is the proportion of false positives to expect in a list that reaches
# down to that gene. An outlier is *confirmed* if this test finds it too.


# %% tags=["hide-input"]
def run_gene_test(study, assay, **options):
    layer = study.layers[assay]
    options |= {"reference": pair[0], "contrast": pair[1], "covariates": layer.covariates}
    return ol.differential(
        normalise_assay(study, assay), layer.groups, variance=variance, **options
    )


tests = {assay: run_gene_test(study, assay) for assay in study.layers}
moderated, adaptive = tests["expression"], run_gene_test(study, "expression", method="adaptive")
significant = {
    "moderated test": moderated.discoveries(q),
    "adaptive test": adaptive.discoveries(q),
}
if "f_q_value" in moderated.table:
    significant["F test"] = moderated.table.index[moderated.table["f_q_value"] < q]

# %% tags=["remove-input"]
sections.show_gene_tests(
    report,
    study,
    normalised,
    tests=tests,
    adaptive=adaptive,
    selections=selections,
    significant=significant,
)

# %% [markdown]
# ## Can we believe the outliers?
#
# ### What would random groups give?
#
# We permute the group labels and repeat every step that used them. Genes keep their noise and their correlations.

# %%
permuted = analysis.select_outliers_under_permutations(
    partial(select, x, components=settings["components"]), null_runs
)
assess = partial(ol.assess_evidence, q=q, permutations=null_runs + 1, seed=seed)
evidence = {assay: assess(normalised[assay], test.design) for assay, test in tests.items()}

# %% tags=["remove-input"]
sections.show_permuted_gene_counts(report, selection, permuted, evidence["expression"])

# %% [markdown]
# ### Does the scale matter?
#
# On a linear scale, which is Taguchi's choice, the most abundant genes dominate. On a log scale a doubling counts the
# same for every gene. The parameter `transform` chooses between them.

# %%
by_scale = {name: select(getattr(normalised["expression"], name)) for name in ("linear", "log")}
scales = analysis.compare_outliers_by_scale(by_scale, moderated, q)

# %% tags=["remove-input"]
sections.show_outliers_by_scale(report, scales)

# %% [markdown]
# ### What do the genes do?
#
# The gene set test uses every gene, with samples as the replicates. Counting a term's genes among the outliers is
# Taguchi's step, and we draw no conclusion from it: the outliers of almost any component are enriched for something.

# %% tags=["hide-input"]
if study.gene_sets:
    set_tests = {
        name: ol.gene_set_test(
            normalised["expression"], moderated.design, sets, annotation=study.annotation
        )
        for name, sets in study.gene_sets.items()
    }
    backgrounds = {name: result.table.index for name, result in selections.items()}
    enrich = partial(ol.enrich_lists, collections=study.gene_sets, annotation=study.annotation)
    terms = enrich(outlier_lists, background=backgrounds)
    # The negative control: the outliers of the components that were not selected.
    control_lists = {k: alternative.outliers for k, alternative in alternatives.items()}
    is_enriched = enrich(control_lists, background=selection.table.index)["q_value"] < q
    controls = (
        is_enriched.groupby("list").sum().drop(list(selection.components), errors="ignore")
    )

# %% tags=["remove-input"]
if study.gene_sets:
    sections.show_enriched_terms(
        report, moderated.comparison, set_tests=set_tests, terms=terms, controls=controls, q=q
    )
else:
    report.show_skipped("gene sets")

# %% [markdown]
# ### What do the flagged samples change?
#
# The study is analysed again with those samples left out or relabelled. The rest of the page uses them as given.


# %% tags=["hide-input"]
def count_significant_genes(tests):
    return {f"the {assay} list": len(test.discoveries(q)) for assay, test in tests.items()}


def rerun_gene_tests(study):
    rna, x = study.layers["expression"], getattr(normalise_assay(study, "expression"), scale)
    pca = select(
        x, groups=rna.groups, covariates=rna.covariates, components=settings["components"]
    )
    tests = {assay: run_gene_test(study, assay) for assay in study.layers}
    return count_significant_genes(tests) | {"PCA's P value": pca.group_p}


corrections = ol.build_correction_parameters(study, *sample_checks.values())
before = count_significant_genes(tests) | {"PCA's P value": selection.group_p}
corrected = ol.run_sensitivity_analysis(
    study, corrections, before=before, measure=rerun_gene_tests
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
    targets = {"methylation PCA": "methylation", "tensor": "both"}
    recovery = pd.concat(
        ol.recovery({name: genes}, study.truth[targets.get(name, "expression")])
        for name, genes in (outlier_lists | significant).items()
    )

# %% tags=["remove-input"]
if study.truth:
    sections.show_planted_gene_recovery(report, recovery)
else:
    report.show_skipped("simulated data with planted genes")

# %% [markdown] tags=["paper"]
# ## Beside the paper
#
# The paper's biology rests on its Table 7, the terms enriched among its outliers: lipid transport in the wasp,
# oxidation and heme binding in the ant, and ribosomes and the respiratory chain in the four classes. It concluded that
# the lists are biologically relevant, and that the tensor improved on PCA in the wasp, with three terms rather than
# two. That argument fails whenever components that ignore the groups give enriched terms too.

# %% tags=["remove-input", "paper"]
sections.show_paper_comparison(report, study)

# %% [markdown] tags=["teaching"]
# ## What may be concluded
#
# - A small `group_p` shows that some pattern across genes is associated with the groups. It vouches for no one gene.
# - Abundant and noisy genes have large scores on most components, so `outlier_q` is not a false discovery rate for a
#   difference between groups. A claim about a gene should rest on its `q_value`.
# - A gene can be an outlier of the tensor through one assay alone, so the tensor does not show that methylation drives
#   expression.
#
# ## Exercises
#
# **1. Predict.**

# %% [markdown] tags=["quiz", "teaching"]
# `alpha` is raised from 0.01 to 0.2. What happens?
# - [ ] There are more outliers, and `group_p` falls -- `group_p` is about the samples' loadings, not the genes.
# - [x] There are more outliers, and `group_p` stays -- `alpha` only moves the cut in the tails of the scores.
# - [ ] The list becomes about 20% false -- `outlier_q` is no false discovery rate for a difference between groups.
#
# The groups do not differ at all. How many outliers does the rule select from real samples?
# - [ ] None, in 99 studies of 100 -- That would hold if scores were normal. Real ones have long tails.
# - [x] About as many as if they did differ -- Some component always wins, and every component has outliers.

# %% [markdown] tags=["teaching"]
# **2. Change the scale.** `select(table)` runs this chapter's rule, and its `.outliers` are the genes. Which does it
# select on the log scale and not on the linear one?

# %% tags=["exercise", "teaching"]
linear_values, log_values = normalised["expression"].linear, normalised["expression"].log
# Fill in: a set of genes; for Python's sets, a - b is what only a holds
only_log = set(select(log_values).outliers) - set(select(linear_values).outliers)
ob.check_answer(
    only_log,
    {gene for gene in by_scale["log"].outliers if gene not in by_scale["linear"].outliers},
    hint="You need two runs of the rule. Which of the two lists must hold your genes?",
)
# On the linear scale only an abundant gene can lie far out. Logs give the rarer ones a chance.

# %% [markdown] tags=["teaching"]
# **3. Diagnose.** A colleague shuffles each gene, so that nothing is left to find. They pick the component that best
# separates the groups, pass it as `components`, and report its `group_p`. What do they get, and what is wrong?

# %% tags=["exercise", "teaching"]
shuffled = ol.shuffle_within_genes(x)
searched = select(shuffled)
fixed = select(shuffled, components=searched.components)  # Fill in: name searched's component
ob.check_answer(
    fixed,
    "the same component of the shuffled data, from a search of only one",
    test=lambda result: (
        list(result.search.anova_p.index) == list(searched.components)
        and result.loadings.equals(searched.loadings)
    ),
    hint="select takes `components`, and a result has them too.",
)
report.show_text(
    f"They report {fixed.group_p:.2g}. With the search counted, it is {searched.group_p:.2g}."
)

# %% [markdown] tags=["teaching"]
# ## References
#
# - Taguchi 2018, *BMC Bioinformatics*, [doi:10.1186/s12859-018-2068-7](https://doi.org/10.1186/s12859-018-2068-7).
#   Details that the paper leaves out come from the author's scripts.
# - The wasps' counts are from Favreau, Geist et al., in the repository
#   [MajorTransitionScripts](https://github.com/EmelineFavreau/MajorTransitionScripts).
# - The moderated t test follows the R package limma, TMM follows edgeR, and the optimised SD follows TDbasedUFE.

# %% [markdown]
# ## Methods

# %% tags=["remove-input"]
sections.show_study_summary(
    report,
    study,
    normalised["expression"],
    selection=selection,
    permuted=permuted,
    tests=tests,
    evidence=evidence,
)

# %% tags=["remove-input"]
with report.collapse("The methods in full") if is_simulated else nullcontext():
    report.close()
