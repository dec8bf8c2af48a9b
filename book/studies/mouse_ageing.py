# %% [markdown]
# # Ageing mice: what do four tissues share?
#
# Izgi et al. sequenced the cortex, liver, lung and muscle of ten mice, from one month to two and a half years old. Do
# some genes rise and fall together throughout the body, and is that ageing?

# %%
import pandas as pd

gene_ids = pd.Series(background, study.names(background))
ages = study.traits["age_days"].sort_values()
oldest = ages.index[-1]
plot_by_age = partial(
    sections.plot_eigengene, tissues, order=ages.index, xlabel="Mice, youngest first"
)


def find_module(*symbols):
    """Return the first module that has all these genes."""
    names = [name for name in modules if gene_ids[list(symbols)].isin(modules[name]).all()]
    report.assert_claim(names)
    return names[0]


sex, immune = find_module("Ddx3y", "Eif2s3y", "Kdm5d", "Uty"), find_module("Cd37", "Cd74")
clock, liver = find_module("Dbp", "Per3", "Bhlhe41"), find_module("Fga", "Fgb", "Fgg")
by_reason = {
    reason: list(evidence.index[evidence["reason"] == reason])
    for reason in analysis.ModuleReason
}
stable = by_reason[analysis.ModuleReason.STABLE]
subject_dependent = by_reason[analysis.ModuleReason.INFLUENTIAL_SUBJECT]
sample_dependent = by_reason[analysis.ModuleReason.ATYPICAL_SAMPLES]

# %% [markdown]
# ## What the modules are

# %%
male_count = (trait_tests.profiles[sex] > 0).sum()
report.assert_claim(
    sex == stable[0] == next(iter(modules)) and len(modules[sex]) == 4,
    f"The module that the tissues share best is sex. {sex} is four genes of the Y chromosome, on in {male_count} mice",
    f"and off in {len(ages) - male_count}. The sample sheet says nothing of sex, and the search was told nothing.",
)
report.assert_claim(
    evidence.loc[immune, "rests_on"] == oldest and stability[immune].drop(oldest).min() > 0.9,
    f"{immune} is lymphocytes: Cd37, Cd74 and {len(modules[immune]) - 2} more genes. Without the oldest mouse,",
    f"{oldest}, only {stability.loc[oldest, immune]:.0%} of them stay co-expressed. Any other mouse can be left out.",
)
lung_eigengene = ol.eigengenes({"lung": tissues["lung"]}, modules)[liver]
report.assert_claim(
    not search.is_preserved.loc[liver, "liver"]
    and f"lung_{lung_eigengene.idxmax()}" in sample_check.flagged.index
    and liver in sample_dependent,
    f"{liver} is the liver's own genes, such as the three chains of fibrinogen, varying together outside the liver.",
    f"That looks like contamination with liver RNA. The lung with most of it, from {lung_eigengene.idxmax()}, is one",
    "that the sample check flags.",
)
clock_genes = pd.Index(gene_ids[["Dbp", "Per3", "Bhlhe41"]])
clock_profile = ol.eigengenes(tissues, {clock: clock_genes})[clock].groupby(level=0).mean()
report.assert_claim(
    set(clock_profile.nlargest(3).index) == set(ages.index[-3:]),
    f"The top-ranked genes of {clock} are the clock genes Dbp, Per3 and Bhlhe41. They are highest in the three old",
    "mice, and the sheet has no time of day with which to tell that from age. Most of its",
    f"{len(modules[clock])} genes are not clock genes.",
)
report.show_figure(
    "Each mark is one tissue of one mouse. (a) Liver genes come and go outside the liver. (b) The clock genes.",
    plot_by_age(modules[liver], f"{liver}: liver genes"),
    plot_by_age(clock_genes, "Dbp, Per3 and Bhlhe41"),
    name="mouse_modules",
)

# %% [markdown]
# ## Is any of it ageing?

# %%
age_modules = trait_tests.significant.query("trait == 'age_days'")["module"]
without_oldest = ol.trait_association(trait_tests.profiles.drop(oldest), ages.to_frame())
report.assert_claim(
    len(age_modules)
    and without_oldest["q_value"].min() >= q
    and not age_modules.isin(stable).any(),
    f"With all ten mice, {len(age_modules)} of the {len(modules)} modules are associated with age, at an adjusted P",
    f"below {q}. None of those is stable, and without {oldest} none is significant: the smallest adjusted P is",
    f"{without_oldest['q_value'].min():.2f}. Lymphocytes may well accumulate with age, but one old mouse cannot tell",
    "age from illness.",
)
report.assert_claim((evidence.loc[subject_dependent, "rests_on"] == oldest).all())
report.show_answer(
    f"The search finds {len(modules)} shared modules, but only {len(stable)} are stable, and none is clearly ageing. "
    "The strongest is sex: the Y genes Ddx3y, Eif2s3y, Kdm5d and Uty.",
    evidence=f"Only {ob.join_names(stable)}. Another {len(subject_dependent)} depend on the oldest mouse, {oldest}, "
    f"and {len(sample_dependent)} are not found again without the flagged samples. {len(age_modules)} modules are "
    "associated with age, but each association depends on one mouse.",
    advice="Record sex and time of day, and use more than three old animals.",
    figure=(
        "Each mark is one tissue of one mouse. (a) The Y genes split the mice in two. (b) The lymphocyte genes are "
        f"high throughout {oldest}.",
        plot_by_age(modules[sex], f"{sex}: Y genes"),
        plot_by_age(modules[immune], f"{immune}: lymphocyte genes"),
    ),
)
