"""Gene sets from GMT files, gene-to-term tables, and GAF files."""

import re
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import pandas as pd

from omics_lib.errors import InputError, format_list
from omics_lib.gene_sets import GeneSets
from omics_lib.io.table import Table, is_id_column_name, normalise_column_name, parse_table
from omics_lib.io.text import FilePath, check_size_limit, read_text

# In order of preference. They cover BioMart, eggNOG-mapper, msigdbr and NCBI's gene2go.
_GENE_COLUMNS = (
    *("gene", "gene id", "gene stable id", "ensembl gene id", "symbol", "gene symbol", "genes", "query", "query name"),
    *("gene name", "external gene name", "ensembl gene", "entrez gene", "transcript", "transcript stable id"),
)
_TERM_COLUMNS = (
    *("term", "term id", "go", "go id", "gos", "go term accession", "go terms", "go term", "set", "gene set"),
    *("gs name", "pathway", "pathway id", "terms", "go term name"),
)
_NAME_COLUMNS = ("term name", "go term name", "name 1006", "go term", "pathway name", "name", "description")
_TERM_ID = r"GO:\d{7}|\b(?:ko|map|hsa|mmu|K)\d{5}\b|\bR-[A-Z]{3}-\d+"
_OBO_TAG = re.compile(r"(?m)^((?:id|alt_id|is_a|is_obsolete|replaced_by):|relationship: part_of) *(\S+)")
_PADDING = '" \u00a0'
_NO_DESCRIPTION = r"(?i)|na|http.*"
_MISSING_TERMS = ("", "-", "NA", "--", "---")


def read_gene_sets(path: FilePath, *, ontology: FilePath | None = None) -> GeneSets:
    """Read gene sets from a GMT file, a GAF file, or a table with a gene and its terms on each row.

    Parameters
    ----------
    path
        A table's columns are found by names such as ``gene`` and ``term``. Without them, the terms are in the columns
        that hold GO, KEGG or Reactome ids, or else in the second.
    ontology
        An OBO file. Each gene then also belongs to its terms' ancestors over ``is_a`` and ``part_of``.

    Returns
    -------
    GeneSets

    Examples
    --------
    >>> from omics_lib.paths import DATA_DIRECTORY
    >>> read_gene_sets(DATA_DIRECTORY / "go_human.gmt.gz").names["GO:0000012"]
    'BP: single strand break repair'
    """
    text, file_name = read_text(path), Path(path).name
    if text.startswith("format-version"):
        raise InputError(f"{file_name} is an ontology, which has no genes. Pass it as ontology, beside a GAF file.")
    check_size_limit(file_name, text.count("\t"), "cells")
    if text.startswith("!") or ".gaf" in file_name.lower():
        sets = _parse_gaf(text, file_name)
    elif ".gmt" in file_name.lower() or _is_gmt(text):
        sets = _parse_gmt(text, file_name)
    else:
        sets = _parse_gene_term_table(text, file_name)
    if sets.genes.empty:
        raise InputError(f"{file_name} holds no gene sets.")
    return sets if ontology is None else _propagate_to_ancestor_terms(sets, Path(ontology))


def _propagate_to_ancestor_terms(sets: GeneSets, obo_path: Path) -> GeneSets:
    """Return the sets under the ontology's current ids, with each gene also in every ancestor of its terms."""
    names, parents, successors = {}, {}, dict[str, list[str]]()
    for stanza in re.findall(r"(?m)^\[Term].*(?:\n(?!\[).*)*", read_text(obo_path)):
        tags = defaultdict(list)
        for tag, value in _OBO_TAG.findall(stanza):
            tags[tag].append(value)
        for term in tags["id:"]:
            names[term] = "".join(re.findall(r"(?m)^name: *(.*\S)", stanza))
            parents[term] = tags["is_a:"] + tags["relationship: part_of"]
            successors |= dict.fromkeys(tags["alt_id:"], tags["id:"])
            if tags["is_obsolete:"] == ["true"]:
                successors.setdefault(term, tags["replaced_by:"])
    if not names:
        raise InputError(f"{obo_path.name} is not an OBO file: it has no [Term] entries.")
    members, links = defaultdict[str, set[str]](set), parents | successors
    for term, genes in sets.items():
        reached, frontier = set[str](), {term}
        while frontier:
            reached |= frontier
            frontier = {linked for current in frontier for linked in links.get(current, [])} - reached
        for ancestor in reached.difference(successors):
            members[ancestor] |= genes
    return GeneSets(dict(sorted(members.items())), sets.names.to_dict() | names, synonyms=sets.synonyms)


def _is_gmt(text: str) -> bool:
    """Return whether lines hold a name and a gene list, with either no description or a varying number of genes."""
    rows = [line.rstrip().split("\t") for line in text[: 2**20].split("\n")[:50] if line.strip() and line[0] != "#"]
    if not rows or min(map(len, rows)) < 3 or any(re.search(_TERM_ID, "\t".join(row[2:])) for row in rows):
        return False
    if set(map(normalise_column_name, rows[0])) & set(map(normalise_column_name, _GENE_COLUMNS + _TERM_COLUMNS)):
        return False
    return len(set(map(len, rows))) > 1 or all(re.fullmatch(_NO_DESCRIPTION, row[1]) for row in rows)


def _parse_gmt(text: str, file_name: str) -> GeneSets:
    members, descriptions, term_counts = dict[str, str](), {}, Counter[str]()
    for line_number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line.startswith("#"):
            continue
        if "\t" not in line:
            raise InputError(f"{file_name}, line {line_number}: expected a term, a description and genes, with tabs.")
        term, description, genes = (*line.split("\t", 2), "")[:3]
        term, description = term.strip(_PADDING), description.strip(_PADDING)
        if any(character in genes for character in f"{_PADDING},"):  # Enrichr writes weights as GENE,1.0
            genes = "\t".join(re.sub(r",-?[\d.]+(e-?\d+)?$", "", gene.strip(_PADDING)) for gene in genes.split("\t"))
        if members.get(term) != genes:
            term_counts[term] += 1
            term = term if term_counts[term] == 1 else f"{term} ({term_counts[term]})"
            members[term], descriptions[term] = genes, "" if re.fullmatch(_NO_DESCRIPTION, description) else description
    if duplicates := [term for term, count in term_counts.items() if count > 1]:
        message = f"{file_name}: different sets share the names {format_list(duplicates)}, and are numbered."
        warnings.warn(message, stacklevel=3)
    counts = Counter(descriptions.values())  # a description that several terms share is a category, not a name
    names = {term: name for term, name in descriptions.items() if counts[name] == 1}
    sets = GeneSets.from_tab_separated(members, names)
    if 2 * len(misplaced := sets.genes.intersection(list(counts.keys() - members.keys()))) >= max(len(counts), 1):
        raise InputError(
            f"{file_name} has genes, such as {format_list(misplaced, 3)}, in its second column, where GMT has a "
            "description. Insert a column there, which may be empty."
        )
    return sets


def _parse_gaf(text: str, file_name: str) -> GeneSets:
    members, synonym_lists = defaultdict(list), set()
    for line_number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line.startswith("!"):
            continue
        cells = line.split("\t")
        if len(cells) < 5:
            raise InputError(f"{file_name}, line {line_number}: too few columns for GAF. Is the file truncated?")
        if "NOT" not in cells[3].upper().split("|"):
            members[cells[4].strip()].append(gene := cells[2].strip())
            synonym_lists.add((gene, "|".join([cells[1], *cells[10:11]])))
    pairs = [(synonym.strip(), gene) for gene, synonyms in sorted(synonym_lists) for synonym in synonyms.split("|")]
    return GeneSets(members, synonyms=pd.Series([gene for _, gene in pairs], [name for name, _ in pairs], dtype=str))


def _parse_gene_term_table(text: str, file_name: str) -> GeneSets:
    table, gene_column, term_columns = _find_gene_and_term_columns(parse_table(text, file_name, header=False))
    cells = table.cells.fillna("")
    if qualifier := table.find_column("qualifier"):
        cells = cells[~cells[qualifier].str.upper().str.contains(r"\bNOT\b")]
    members, names = defaultdict[str, list[str]](list), dict[str, str]()
    # In a table with a row for each gene, such as eggNOG-mapper's or NCBI's, descriptions are of the genes.
    has_gene_rows = len(term_columns) > 1 or table.find_column("query", "query name")
    for column in term_columns:
        for gene_cell, term_cell in zip(cells[gene_column].tolist(), cells[column].tolist(), strict=True):
            if gene_cell and term_cell not in _MISSING_TERMS:
                genes = re.split(r"\s*[,;]\s*|\s+///\s+", gene_cell)
                for term in re.findall(_TERM_ID, term_cell) or [" ".join(term_cell.split())]:
                    members[term] += genes
        candidates = [str(column).removesuffix("ID")] if has_gene_rows else _NAME_COLUMNS  # GOProcessID, GOProcess
        if (name_column := table.find_column(*candidates)) not in (None, gene_column, column):
            for term_cell, name_cell in cells[[column, name_column]].drop_duplicates().to_numpy():
                names.update(zip(term_cell.split("///"), name_cell.split("///"), strict=False))
    if len(members) >= 10 and max(len(set(genes)) for genes in members.values()) == 1:
        raise InputError(
            f"{file_name}: each term, such as {format_list(members, 3)}, would hold one gene. Name the right columns "
            "'gene' and 'term'. If it is a GMT file, end its name in .gmt."
        )
    id_columns = [name for name in dict.fromkeys(map(table.find_column, _GENE_COLUMNS)) if name and name != gene_column]
    synonyms = [cells[[gene_column, name]].drop_duplicates().set_index(name)[gene_column] for name in id_columns]
    return GeneSets(members, names, synonyms=pd.concat(synonyms) if synonyms else None)


def _find_gene_and_term_columns(table: Table) -> tuple[Table, str, list[str]]:
    """Return the table under its header, if it has one, with its gene column and its term columns."""
    with_header, first_row = table.use_first_row_as_header(), table.cells.iloc[0].fillna("")
    gene, term = with_header.find_column(*_GENE_COLUMNS), with_header.find_column(*_TERM_COLUMNS)
    if gene or term or is_id_column_name(first_row.iloc[0]):
        table = with_header
    cells = table.cells.fillna("")
    others = [column for column in cells if column not in (gene, term, "") and (cells[column] != "").any()]
    # GO's three branches, or a gene's further terms, may each have a column.
    terms = [term] if term else [column for column in others if _is_go_id_column(cells[column])]
    terms = terms or [column for column in others if cells[column][:5000].str.contains(_TERM_ID).any()][:1]
    others = [column for column in others if column not in terms]
    is_unlabelled = gene is None and not terms
    if len(others) < (gene is None) + (not terms) or (
        is_unlabelled and len(others) > 2 and not _has_one_value_per_term(cells, others[2], others[1])
    ):
        raise InputError(
            f"{table.file_name} needs the columns 'gene' and 'term'. It starts: {format_list(first_row)}. "
            "If it is a GMT file, use tabs and end its name in .gmt."
        )
    if gene is None and terms:
        others.sort(key=lambda column: _has_one_value_per_term(cells, column, terms[0]))
    return table, others.pop(0) if gene is None else gene, terms or others[:1]


def _is_go_id_column(column: pd.Series) -> bool:
    return bool(column[~column.isin(_MISSING_TERMS)][:5000].str.contains(r"GO:\d{7}").mean() >= 0.5)


def _has_one_value_per_term(cells: pd.DataFrame, column: str, term_column: str) -> bool:
    """Return whether terms recur and each has one value in ``column``, as its name would."""
    return not cells[term_column].is_unique and bool((cells.groupby(term_column)[column].nunique() == 1).all())
