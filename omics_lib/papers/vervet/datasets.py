"""The simulated monkeys, the paper's own arrays, and the subjects' traits in any study."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from omics_lib.datasets.simulation import generate_ids, initialise_simulation, simulate_gene_sets, simulate_noise
from omics_lib.errors import InputError, format_list
from omics_lib.identifiers import SampleMatcher
from omics_lib.labels import normalise_label
from omics_lib.study.study import Layer, Options, Study
from omics_lib.study.user_files import load_user_files

_GENE_COUNT, _SECOND_PROBE_COUNT, _SILENT_PROBE_COUNT, _CONTROL_COUNT = 7200, 480, 2000, 700
_TISSUES = ["LV", "SAT", "SM", "VAT"]
_GENE_SET_KINDS = ["disease", "pathway", "cell type", "regulator"]
_MODULES = {  # size, and the tissues in which the genes are co-expressed
    "shared A": (142, _TISSUES),
    "shared B": (28, _TISSUES),
    "decoy in LV": (80, ["LV"]),
    "decoy in SM": (80, ["SM"]),
    "decoy in SAT and VAT": (60, ["SAT", "VAT"]),
}
_TRAITS = {  # mean, slope for one SD of age, and residual SD
    "physical: walking speed": (60, -8, 5),
    "physical: body mass index": (40, -3, 3),
    "physical: knee grade": (2, 0.8, 0.5),
    "cardiac: septal thickness": (5, 0.2, 0.6),
    "cardiac: systolic pressure": (120, 3, 12),
    "cardiac: diastolic pressure": (75, 2, 8),
}


def simulate_monkey_study(options: Options) -> Study:
    """Simulate four tissues of eleven animals as raw bead-array summaries, with the animals' traits."""
    rng, signal = initialise_simulation(options)
    animals = pd.Index([f"animal{number:02d}" for number in range(1, 12)])
    age = pd.Series(np.r_[rng.integers(8, 11, 5), rng.integers(21, 27, 6)], animals)
    age_sds = ((age - age.mean()) / age.std()).to_numpy()
    rows = [
        (f"{tissue}_{animal}", tissue, animal, age[animal], "old" if age[animal] > 15 else "young")
        for tissue in _TISSUES
        for animal in animals
    ]
    metadata = pd.DataFrame(rows, columns=["sample", "tissue", "animal", "age", "group"]).set_index("sample")
    genes = generate_ids("SIM", _GENE_COUNT)
    boundaries = np.cumsum([size for size, _ in _MODULES.values()])
    members = dict(zip(_MODULES, np.split(rng.permutation(_GENE_COUNT), boundaries), strict=False))
    tissue_means = rng.normal(9.5, 1, (_GENE_COUNT, 1)) + rng.normal(0, 0.5, (_GENE_COUNT, len(_TISSUES)))
    log_values = tissue_means.repeat(len(animals), axis=1)
    for name, (size, tissues) in _MODULES.items():
        activity = rng.normal(size=len(metadata))
        if name == "shared A":
            activity = 0.7 * np.tile(age_sds, len(_TISSUES)) + 0.7 * activity
        loadings = rng.uniform(0.5, 1, size)
        log_values[members[name]] += signal * np.outer(loadings, activity * metadata["tissue"].isin(tissues))
    animal_effects = simulate_noise(rng, _GENE_COUNT, len(animals), 0.12)
    log_values += np.tile(animal_effects, len(_TISSUES))
    gene_indices = np.r_[np.arange(_GENE_COUNT), rng.choice(_GENE_COUNT, _SECOND_PROBE_COUNT, replace=False)]
    intensities = 2 ** (log_values[gene_indices] + simulate_noise(rng, len(gene_indices), len(metadata), 0.25))
    truth = {name: genes[indices] for name, indices in members.items()}
    shared = {"A": truth["shared A"], "B": truth["shared B"]}
    layer = _simulate_bead_arrays(rng, intensities, genes[gene_indices], metadata.index)
    gene_sets = {f"{kind}s": simulate_gene_sets(rng, genes, kind, 60, shared) for kind in _GENE_SET_KINDS}
    traits = {name: mean + slope * age_sds + rng.normal(0, sd, len(age)) for name, (mean, slope, sd) in _TRAITS.items()}
    planted = (
        "Two modules of 142 and 28 genes, the paper's sizes, are planted in all tissues, and the larger rises with "
        f"age. Decoys are planted in one or two tissues. All have signal = {signal:g}."
    )
    return Study(
        title="Simulated monkeys, in the vervet design",
        kind="simulated",
        origin=f"Synthetic bead arrays and traits. {planted if signal else 'No module is planted.'}",
        layers={"expression": layer},
        samples=metadata,
        gene_sets=gene_sets,
        traits=pd.DataFrame(traits, animals),
        truth=truth if signal else {},
    )


def load_paper_microarrays(options: Options) -> Study:
    origin = "The arrays of Wang et al. 2016, which have no public deposit, as supplied for this run."
    return replace(load_user_files(options), title="Vervet fat and muscle", kind="paper", origin=origin)


def attach_subject_traits(study: Study) -> Study:
    """Add to the traits the sample sheet's numeric, group and covariate columns that are constant within subjects."""
    layer, settings = study.layers["expression"], study.settings
    if layer.subjects is None:
        if study.traits is not None or layer.covariates is not None:
            raise InputError("traits and covariates describe subjects, so they need subject_column.")
        return study
    for name, values in pd.DataFrame(layer.covariates).items():
        if len(subjects := values.groupby(layer.subjects).nunique().loc[lambda counts: counts > 1].index):
            raise InputError(
                f"Here a covariate must have one value for each subject, as sex or age has. '{name}' differs "
                f"between the samples of {format_list(subjects)}."
            )
    requested = {*map(normalise_label, [settings["group_column"] or "group", *(settings["covariates"] or [])])}
    by_subject = layer.sheet.groupby(layer.subjects)
    columns = [
        name
        for name, values in layer.sheet.items()
        if (normalise_label(name) in requested or pd.api.types.is_numeric_dtype(values))
        and normalise_label(name) != normalise_label(settings["subject_column"])
        and (by_subject[name].nunique() <= 1).all()
    ]
    traits = by_subject.first()[columns]
    if study.traits is not None:
        matched = _match_traits_to_subjects(study.traits, traits.index)
        if len(missing := traits.index.difference(matched.index)):
            study = replace(study, notes=(*study.notes, f"The traits file has no row for {format_list(missing)}."))
        traits = traits.drop(columns=matched.columns, errors="ignore").join(matched)
    return replace(study, traits=traits if len(traits.columns) else None)


def _match_traits_to_subjects(traits: pd.DataFrame, subjects: pd.Index) -> pd.DataFrame:
    indices = None if traits.index.has_duplicates else SampleMatcher(traits.index).match(subjects).indices
    if indices is None or (indices < 0).all():
        raise InputError(f"The traits are for {format_list(traits.index)}, not for subjects {format_list(subjects)}.")
    return traits.iloc[indices[indices >= 0]].set_axis(subjects[indices >= 0])


def _simulate_bead_arrays(
    rng: np.random.Generator, intensities: np.ndarray, genes: pd.Index, samples: pd.Index
) -> Layer:
    """Give each array its own gain and background, and add probes and negative controls that see only background."""
    intensities = np.vstack([intensities, np.zeros((_SILENT_PROBE_COUNT + _CONTROL_COUNT, len(samples)))])
    gains, backgrounds = rng.lognormal(0, 0.15, len(samples)), rng.normal(100, 8, len(samples))
    values, controls = np.split(intensities * gains + rng.normal(backgrounds, 12, intensities.shape), [-_CONTROL_COUNT])
    probes = generate_ids("PROBE", len(values))
    return Layer(
        pd.DataFrame(values, probes, samples),
        "linear",
        genes=pd.Series(genes, probes[: len(genes)]),
        controls=pd.DataFrame(controls, ["negative"] * _CONTROL_COUNT, samples),
        detection=pd.DataFrame(ndtr((controls.mean(axis=0) - values) / controls.std(axis=0)), probes, samples),
    )
