# %% [markdown] tags=["teaching"]
# # Vervet monkeys: gene modules shared across tissues
#
# Do the same genes rise and fall as a group, or *module*, throughout an ageing body?
# [Wang and colleagues (2016)](https://doi.org/10.1038/srep34335) searched the heart, muscle and fat of eleven monkeys.

# %% tags=["remove-input"]
from contextlib import nullcontext
from functools import partial

import omics_book as ob
import omics_lib as ol
from omics_book.report.chapters import vervet as sections
from omics_lib.papers.vervet import analysis

# %% tags=["remove-input", "teaching"]
paper_report = sections.start_paper_report("vervet", {"mouse_ageing": "ageing mice"})

# %% [markdown] tags=["teaching"]
# **Objectives.** Find co-expression that tissues share; choose nulls that keep each tissue's own patterns and each
# gene's own animals; relate a module to traits with the animal as the unit. **Time:** 75 minutes. **You need:**
# Lessons 1, 5 and 7.
#
# ## The evidence on real data
#
# The paper's arrays have no public deposit. A similar public study is of the cortex, liver, lung and muscle of ten
# ageing mice (Izgi et al. 2022). The figure above is this notebook's stored result on them; `-p dataset mouse_ageing`
# computes it again.

# %% tags=["remove-input", "teaching"]
sections.show_claim_with_mouse_results(paper_report, analysis.load_mouse_results())

# %% tags=["parameters"]
dataset = "simulated"  # Which data to analyse. Giving `expression` selects your own files.
title = None  # The title of the report; unset, the data set's or the file's name.
seed = 0  # Fixes the simulation and every null data set.
signal = 1.0  # Strength of the planted modules in simulated data; 0 gives pure noise.

expression = None  # Your matrix of all tissues' samples, or a GenomeStudio probe profile.
controls = None  # A GenomeStudio control probe profile, for neqc.
samples = None  # Your sample sheet.
annotation = None  # A table from the matrix's ids to gene symbols.
organism = None  # Whose gene names and gene sets to use; unset, this is inferred from the ids.
gene_sets = None  # Gene sets, a file for each kind: diseases, pathways, cell types, regulators.
ontology = None  # An OBO file, to extend gene sets to their parent terms.
traits = None  # Subjects by traits. Headings like `cardiac: pressure` form families.
transcripts = None  # A table from transcripts to genes, to sum the matrix by.
merge_duplicates = None  # How to merge rows that share an id; unset, they are an error.
expression_scale = None  # What the values are; unset, this is inferred.
normalise = None  # By genes (TMM), spike_ins or none; unset, genes unless that is in doubt.

tissue_column = None  # The sheet's column of tissues. Your own files need it.
subject_column = None  # The column that says whose each sample is. Traits need it.
group_column = None  # Groups to test modules against; unset, `group` if present.
covariates = None  # Columns to adjust for when modules are tested against traits.
exclude_samples = None  # Samples to leave out.
relabel = None  # Corrected labels, each as sample=group or sample:column=label.

detection_p = 0.01  # A bead-array probe needs a mean detection P below this.
min_cpm = 1.0  # A gene needs this mean CPM in every tissue, if the values are counts.
tmm = False  # Correct counts by TMM, which assumes that most genes are alike in all samples.
vectors = 12  # How many top vectors to examine.
gate = "sign_flip"  # Our null tests, or only the paper's bimodality test.
fdr = None  # A gene's rate, tail or local; unset, tail for our gate and local for the paper's.
q = 0.05  # False discovery rate for a module's genes, for enrichment and for traits.
enrichment_filter = False  # Keep only modules with an enriched term, as the paper does.
module = None  # The module to describe; unset, the largest of the most widely shared.
follow_up = None  # Terms whose genes in that module are followed up; unset, its top three.
flips = 199  # How many data sets each of the gate's two nulls draws.
null_runs = 10  # How many data sets the null check uses.

# %% [markdown] tags=["teaching"]
# ## The method, on one data set
#
# The rest of this chapter runs the method on one data set. The default is a simulation, with planted modules, of the
# paper's bead arrays of heart (LV), skeletal muscle (SM), and subcutaneous (SAT) and visceral fat (VAT). *neqc*
# subtracts their background, gives all arrays the same distribution, and takes logs. Counts instead become log CPM.

# %%
study = ol.load_study("vervet", **ol.select_parameters("vervet", locals()))
data = analysis.prepare_tissue_matrices(study)
tissues = data.matrices  # for each tissue, genes by subjects
sample_check = ol.check_samples(data.normalised, study.layers["expression"].tissues)

# %% tags=["remove-input"]
report, is_simulated = ob.Report(study), study.kind == "simulated"

# %% [markdown]
# ## The data

# %% tags=["remove-input"]
with report.collapse("The simulated design and samples") if is_simulated else nullcontext():
    sections.show_data(report, study)
    sections.show_sample_preprocessing(report, study, data, sample_check)

# %% [markdown]
# ## Which genes move together in several tissues?

# %% [markdown] tags=["teaching"]
# Let $G_t$ be tissue $t$'s samples-by-genes matrix, with each gene centred. Then $E_t = G_t^{\top} G_t$ says how genes
# vary together in that tissue. The higher-order generalised SVD (HO-GSVD) takes the eigenvectors of
#
# $$W = \frac{1}{T(T-1)} \sum_{t \ne r} E_t \, E_r^{+}$$
#
# where $T$ is the number of tissues and $E_r^{+}$ is a pseudo-inverse. A vector has an entry for each gene. A pattern
# that is equally strong in every tissue has an eigenvalue near 1, and one found in a single tissue has one near 0.
#
# **The paper** keeps each vector whose entries are bimodal, and takes one module from it: the genes on the side of the
# smaller mode, by their local false discovery rate. It gives no cut-off. The slider shows what that choice does.

# %%
decomposition = ol.hogsvd(tissues, centre=True)
search_as_paper = partial(ol.bimodal_modules, q=q, vectors=vectors)

# %% tags=["paper"]
top_vector = decomposition.vectors[1]
tails = analysis.select_genes_by_local_fdr(top_vector, [0.001, 0.01, 0.05, 0.2, 0.5, q])

# %% tags=["remove-input", "paper"]
sections.show_hogsvd_vector_tails(report, top_vector, tails, q)

# %% [markdown] tags=["teaching"]
# Genes differ in variance, so a vector's entries have heavy tails, and heavy tails pass a test of bimodality. Two more
# things can pass for a shared module. **Our search** meets each with a null that keeps it.
#
# 1. **Each tissue has modules of its own,** and some overlap by chance. We flip each gene's sign at random, separately
#    in each tissue. Every tissue keeps its patterns, but they no longer line up.
# 2. **The tissues come from the same animals.** A gene that is high in one animal's fat tends to be high in its muscle.
#    We permute the animals within each gene, in the same way in every tissue.
#
# A module's eigenvalue must exceed both nulls, and at least two tissues must *preserve* it: its genes correlate there
# more than chance allows. Its *eigengene* is their first principal component, one number for each sample. *Hub* genes
# correlate with it best. Unlike the paper, we keep a module with no enriched term, unless `enrichment_filter` is set.

# %%
search_modules = partial(ol.icegm, q=q, fdr=fdr, vectors=vectors, seed=seed)
search = search_modules(decomposition, gate=gate, flips=flips)
modules, background = search.modules, decomposition.vectors.index
terms = analysis.enrich_modules(modules, study, background)
if enrichment_filter and terms is not None:
    modules = analysis.filter_enriched_modules(modules, terms, q)
    terms = analysis.enrich_modules(modules, study, background)
if modules:
    eigengenes, hubs = ol.eigengenes(tissues, modules), ol.hub_genes(tissues, modules)

# %% tags=["remove-input"]
sections.show_coexpression_modules(report, study, search, modules)

# %% [markdown]
# ## Look up a gene

# %% tags=["remove-input"]
if modules:
    sections.show_module_genes(report, study, data, search, hubs=hubs, eigengenes=eigengenes)
else:
    report.show_skipped("a module")

# %% [markdown]
# ## What do they do?

# %% [markdown] tags=["teaching"]
# Open gene sets stand in for the paper's DAVID, IPA and CTen. The paper narrows its module to the genes tied to
# inflammation, heart disease or skeletal disorders, and annotates that subset again. Genes that were selected by their
# terms are bound to be enriched for related terms, so we also test the subset against all genes of those terms.

# %% tags=["hide-input"]
main_module, subset = analysis.select_main_module(module, modules, search), None
if main_module:
    hub_correlation = ol.mean_correlation(tissues, hubs.loc[main_module].index[:150])
    graph = ol.coexpression_network(hub_correlation, neighbours=4)
if terms is not None:
    enriched_terms = terms[terms["q_value"] < q]
    subset = analysis.annotate_module_subset(
        study, tissues, modules[main_module], terms.loc[main_module]
    )

# %% tags=["remove-input"]
if terms is not None:
    sections.show_enriched_terms(report, study, terms, enriched_terms, main_module)
if subset:
    sections.show_subset_annotation(report, subset, main_module)
if main_module:
    sections.show_coexpression_network(report, study, graph, subset, main_module)
else:
    report.show_skipped("a module")

# %% [markdown]
# ## Are they associated with a trait?

# %% [markdown] tags=["teaching"]
# The decomposition never sees age, so a shared module need not have anything to do with it. An animal's tissues are not
# independent, so its eigengenes are averaged and it counts once. The paper also splits the animals into two clusters
# by their physical traits, and again by their cardiac traits. We treat each such split as one more trait.

# %%
trait_tests = None
if modules and study.traits is not None:
    trait_tests = analysis.run_trait_tests(study, eigengenes, q=q, seed=seed)

# %% tags=["remove-input"]
if trait_tests and len(trait_tests.table):
    sections.show_trait_associations(report, study, trait_tests)
    if trait_tests.clusters:
        sections.show_trait_clusters(report, study, trait_tests, main_module)
else:
    report.show_skipped("both a module and the subjects' traits")

# %% [markdown]
# ## Can the modules be believed?
#
# A search cannot fail against its own nulls, so we run it on a third kind of null data: each tissue keeps its
# strongest patterns, but in other genes. A module must also be *stable*. Most of its genes must stay co-expressed
# without any one subject, and be found together again when the search is repeated without the most atypical samples:
# those that are flagged, or else the most isolated one.

# %%
nulls = (ol.unshare(tissues, seed=[seed, run]) for run in range(null_runs))
null_counts = analysis.count_modules_in_null_data(
    nulls, paper_search=search_as_paper, search=partial(search_modules, flips=39)
)
stability = analysis.measure_leave_one_out_stability(tissues, modules, q=q)
search_again = partial(search_modules, gate=gate, flips=flips)
corrected = analysis.repeat_search_without_outliers(study, sample_check, modules, search_again)
evidence = analysis.assess_modules(stability, null_counts, corrected, gate=gate)

# %% tags=["remove-input"]
sections.show_null_data_check(report, search, null_counts)
sections.show_module_verdicts(report, evidence, stability, corrected, sample_check)
if study.truth:
    sections.show_planted_gene_recovery(
        report, analysis.match_planted_modules(modules, search, study.truth)
    )
sections.show_module_summary(report, study, search, evidence, null_counts, trait_tests)

# %% [markdown] tags=["paper"]
# ## Beside the paper
#
# Of the paper's five bimodal vectors, two gave an enriched module. The larger was rich in genes of inflammation, heart
# disease and skeletal disorders, and in markers of fat, muscle and immune cells. Two of its later steps add less than
# they seem to. Genes of one module correlate by construction, so correlations above 0.4 between its pathways are no new
# evidence. And a module of cell-type markers may only mean that some samples held more of those cells.

# %% tags=["hide-input", "paper"]
paper_modules, enriched_modules = search_as_paper(decomposition), None
if (paper_terms := analysis.enrich_modules(paper_modules, study, background)) is not None:
    enriched_modules = analysis.filter_enriched_modules(paper_modules, paper_terms, q)

# %% tags=["remove-input", "paper"]
sections.show_paper_comparison(report, study, data, search, enriched_modules)

# %% [markdown] tags=["teaching"]
# ## What may be concluded
#
# - A module that passes these tests is a set of genes that vary together in several tissues. The cause may be age, but
#   also sex, time of day, the mixture of cell types, or handling in the laboratory.
# - "No modules" is a valid answer. With few animals it does not prove that none exist.
# - A tissue that is not listed for a module has failed to show it. That is weaker than showing its absence.
# - The edges of a module are uncertain. Trust its hub genes more than its size.
#
# ## Exercises
#
# **1. Predict.**

# %% [markdown] tags=["quiz", "teaching"]
# One tissue is entered twice, under two names. What is the largest eigenvalue?
# - [x] 1 -- Every pattern is as strong in one copy as in the other, so every ratio of strengths is 1.
# - [ ] 2 -- The ratios between tissues are averaged, not added.
# - [ ] It depends on how strong the tissue's patterns are -- A ratio cancels the strength.

# %% [markdown] tags=["teaching"]
# **2. Change the rule.** A gene's *local* false discovery rate is the chance that this one gene is false. A list's
# *tail-area* rate is its false discovery proportion, which is the mean of its genes' local rates. Of these ten
# genes, five have a local rate below 0.05. How long can the list be, if its tail-area rate must stay below 0.05?

# %% tags=["exercise", "teaching"]
local_rates = [0.001, 0.002, 0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.6, 0.9]
# Fill in: the tail-area rate of the best gene, of the best two, and so on
tail_rates = [sum(local_rates[:k]) / k for k in range(1, 11)]
max_length = sum(rate < 0.05 for rate in tail_rates)  # Fill in: how many are below 0.05
ob.check_answer(max_length, 7, hint="local_rates[:3] is the best three. What is their mean?")
# The seventh gene has a 15% chance of being false. The genes above it keep the mean low.

# %% [markdown] tags=["teaching"]
# **3. Diagnose.** A colleague forgets to centre the genes, and finds a very large first eigenvalue. Its vector,
# `uncentred`, follows a simple property of each gene. Which? `data.filtered.log` is genes by samples.

# %% tags=["exercise", "teaching"]
uncentred = ol.hogsvd(tissues, centre=False).vectors[1]
# Fill in: one number for each gene, from data.filtered.log
gene_property = data.filtered.log.mean(axis=1)
ob.check_answer(
    gene_property,
    "a value for each gene, in the units of the table, correlated above 0.9 with uncentred",
    test=lambda values: uncentred.corr(values) > 0.9 and values.max() > 1,
    hint="What does centring remove from each gene?",
)
# The tissues agree on which genes are abundant. That is shared, but it is not co-expression.

# %% [markdown] tags=["teaching"]
# ## References
#
# - Wang et al. 2016, *Scientific Reports* 6:34335, [doi:10.1038/srep34335](https://doi.org/10.1038/srep34335). Our
#   equations are those of the method that it simplifies, C3D (Xiao et al. 2014, *PLoS Genetics*). Its bimodality test
#   is not identified; one normal against two by BIC is our reading.
# - False discovery rates follow fdrtool (Strimmer 2008), and neqc follows limma.

# %% [markdown]
# ## Methods

# %% tags=["remove-input"]
report.close()
