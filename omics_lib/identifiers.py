"""Id matching: exact first, then by rules that each ignore one more kind of difference."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from omics_lib.errors import InputError, format_list

_EXACT = "as written"
_MIN_MATCHED_PROPORTION = 0.05
_ID_TYPE_ADVICE = "Pass an annotation that maps one id type to the other."
_FILE_SUFFIX = (
    r"(?i)([._/]?Aligned\..*|[._](bismark|abundance|quant)([._].*)?"
    r"|(\.(sorted|markdup|dedup))*\.(bam|sam|cram|cel|fastq|fq|cov|txt|tsv|csv)(\.gz)?)$"
)
# Before a bare number, only Entrez prefixes are removed: HGNC:5 is not Entrez gene 5.
_ID_PREFIX = (
    r"^(?:(?:gene|rna|transcript)[-:]|(?i:GeneID|NCBI_?Gene|Entrez(?:Gene)?|hsa|mmu|rno|dre):"
    r"|(?:\d+\.|[A-Za-z][\w./-]*:)([A-Za-z]))"
)
# Patterns for the quantity in a column name such as s1_count, in order of preference. The empty one is a bare name.
QUANTITY_SCALES: dict[str, Literal["counts", "linear"] | None] = {
    "(?:(?:raw|read|expected).?)?counts?|reads": "counts",
    "(?:max)?lfq.intensity": "linear",
    "intensity": "linear",
    "raw": None,
    "": None,
    "tpm": "linear",
    "[fr]pkm": "linear",
    "cpm": "linear",
    "(?:norm[a-z]*|(?:unique.|total.)?spectral|ms.ms).?counts?|normali[sz]ed|abundance|length|ibaq": None,
}
_QUANTITIES = list(filter(None, QUANTITY_SCALES))
_QUANTITY_SUFFIX = re.compile(f"(?i)(?P<sample>.+?)[ ._:(-]+(?P<quantity>{'|'.join(_QUANTITIES)})[)]?")
_QUANTITY_PREFIX = re.compile(f"(?i)(?P<quantity>{'|'.join(_QUANTITIES)})[ ._:-]+(?P<sample>.+)")


@dataclass(frozen=True)
class MatchRule:
    """``transform`` maps the previous rule's keys to less specific ones, and may give an id several keys.

    A rule with ``needs_majority`` could join different ids, so it applies only if it matches more than all before it.
    """

    description: str
    transform: Callable[[pd.Series], pd.Series]
    needs_majority: bool = False
    is_symmetric: bool = True


def split_sample_and_quantity(column_name: str) -> tuple[str, str]:
    """Split a name such as ``s1_count`` into the sample and a key of ``QUANTITY_SCALES``."""
    if not (match := _QUANTITY_SUFFIX.fullmatch(column_name) or _QUANTITY_PREFIX.fullmatch(column_name)):
        return column_name, ""
    return match["sample"], next(key for key in _QUANTITIES if re.fullmatch(key, match["quantity"], re.I))


def split_compound_ids(ids: pd.Series) -> pd.Series:
    """Return a row for each name in ids such as ``A /// B``, ``ENSG01|TP53`` and ``ENSG01_TP53``."""
    ids = ids.str.replace(r"^(ENS[A-Z]+\d+(?:\.\d+)?)_", r"\1|", regex=True)
    is_compound = ids.str.contains(r"///|[|;]")
    if not is_compound.any():
        return ids
    return pd.concat([ids[~is_compound], ids[is_compound].str.split(r"\s*(?:///|[|;])\s*", regex=True).explode()])


def _strip_id_prefixes(ids: pd.Series) -> pd.Series:
    return ids.str.replace(_ID_PREFIX, r"\1", regex=True).str.replace(r"^LOC(\d+)$", r"\1", regex=True)


def _strip_id_versions(ids: pd.Series) -> pd.Series:
    """Only Ensembl and RefSeq ids have versions: the worm's F54D5.1 has none. pandas writes Entrez ids as 7157.0."""
    return ids.str.replace(r"^(?:(ENS[A-Z]+\d+|[NX][MRP]_\d+)\.\d+|(\d+)\.0)$", r"\1\2", regex=True)


def _strip_directory_and_suffix(name: str) -> str:
    stem = re.sub(_FILE_SUFFIX, "", name)
    return name if stem == name else re.split(r"[/\\]", stem)[-1]


def _normalise_r_name(name: str) -> str:
    return re.sub(r"^x(?=[\d.])", "", re.sub(r"[\W_]", ".", name.casefold()))


def _list_ngrams(name: str) -> list[str]:
    words = name.split(".")[-20:]
    return [".".join(words[start:stop]) for stop in range(len(words) + 1) for start in range(stop)]


GENE_RULES = (
    MatchRule("by a part of names such as A|B", split_compound_ids),
    MatchRule("without prefixes of databases or taxa", _strip_id_prefixes),
    MatchRule("without version numbers", _strip_id_versions),
    MatchRule("if case is ignored", lambda ids: ids.str.upper(), needs_majority=True),  # the fly's dl is not Dl
)
SAMPLE_RULES = (
    MatchRule("without directories and file extensions", lambda ids: ids.map(_strip_directory_and_suffix)),
    MatchRule("without the name of the quantity", lambda ids: ids.map(lambda name: split_sample_and_quantity(name)[0])),
    MatchRule("if case, punctuation and R's leading X are ignored", lambda ids: ids.map(_normalise_r_name)),
    MatchRule(
        "as part of a longer name", lambda ids: ids.map(_list_ngrams).explode(), needs_majority=True, is_symmetric=False
    ),
)


@dataclass(frozen=True)
class IdMatch:
    """The result of matching query ids to ``reference_ids``.

    Attributes
    ----------
    names, indices
        For each query id, the reference id and its index. An unmatched id keeps its own name and has index -1.
    counts_by_rule
        The number of ids that each rule matched.
    column
        The annotation column through which the ids were matched, if any.
    """

    names: pd.Series
    indices: np.ndarray
    reference_ids: pd.Index
    counts_by_rule: Mapping[str, int]
    column: str | None = None

    @property
    def count(self) -> int:
        return int((self.indices >= 0).sum())

    @property
    def matched_names(self) -> pd.Series:
        return self.names[self.indices >= 0]

    @property
    def is_exact(self) -> bool:
        """Whether every matched id matched as written."""
        return self.column is None and set(self.counts_by_rule) <= {_EXACT}

    @property
    def has_too_few_matches(self) -> bool:
        """Whether so few ids matched that the two sides must use different id types."""
        return self.count < max(1, _MIN_MATCHED_PROPORTION * min(len(self.names), len(self.reference_ids)))

    def describe_matches(self, query: str, reference: str) -> str:
        """Return a sentence such as "4 of 40 genes match the gene sets as written, and 30 if case is ignored"."""
        totals = np.cumsum([*self.counts_by_rule.values()] or [0])
        (first_rule, count), *later_rules = zip(self.counts_by_rule or [""], totals, strict=True)
        column = f" by their '{self.column}'" if self.column else ""
        sentence = f"{count:,} of {len(self.names):,} {query} match {reference}{column} {first_rule}".rstrip()
        return sentence + "".join(f", and {total:,} {rule}" for rule, total in later_rules) + "."

    def require_overlap(self, query: str, reference: str, advice: str = _ID_TYPE_ADVICE, min_count: float = 0) -> Self:
        """Return ``self``, or raise if the match is poor or has fewer than ``min_count`` ids."""
        if self.has_too_few_matches or self.count < min_count:
            raise InputError(
                f"Only {self.count:,} of {len(self.names):,} {query} match {reference}. Unmatched ids such as "
                f"{format_list(self.names.index[self.indices < 0][:3])} were compared with ids such as "
                f"{format_list(self.reference_ids[:3])}. {advice}"
            )
        return self


class IdMatcher:
    """Reference ids, with their keys cached between queries. ``synonyms`` maps other names to reference ids."""

    rules: Sequence[MatchRule] = GENE_RULES

    def __init__(self, reference_ids: pd.Index | pd.Series, synonyms: pd.Series | None = None) -> None:
        self.ids = pd.Index(reference_ids).unique()
        self._last_query: tuple[pd.Index, pd.DataFrame, IdMatch] | None = None
        self._keys = [pd.Series(self.ids.astype(str))]
        self._synonyms = None if synonyms is None else pd.Series(synonyms.index, self.ids.get_indexer(synonyms))

    def match(self, ids: pd.Index, annotation: pd.DataFrame | pd.Series | None = None) -> IdMatch:
        """Match ``ids`` directly, or through the column of ``annotation`` that matches most."""
        table, last = pd.DataFrame(annotation), self._last_query
        # Every gene list of a study has the same background, so one query is repeated many times.
        if not (last and ids.identical(last[0]) and table.equals(last[1])):
            self._last_query = last = ids, table.copy(), self._match_via_best_column(ids, table)
        return last[2]

    def _match_via_best_column(self, ids: pd.Index, annotation: pd.DataFrame) -> IdMatch:
        candidates: dict[str | None, pd.Series] = {None: pd.Series(ids, ids)}
        for name, column in annotation.reindex(ids).items() if annotation.size else ():
            candidates[str(name)] = column.where(column.notna() & (column != ""), candidates[None])
        exact = {name: self.ids.get_indexer(names) for name, names in candidates.items()}
        best = max(exact, key=lambda name: (exact[name] >= 0).sum())
        if 2 * (exact[best] >= 0).sum() > min(len(ids), len(self.ids)):
            candidates = {best: candidates[best]}
        matches = (replace(self._match_by_rules(names, exact[name]), column=name) for name, names in candidates.items())
        return max(matches, key=lambda match: match.count)

    def _match_by_rules(self, names: pd.Series, indices: np.ndarray) -> IdMatch:
        """Fill in the unmatched entries of ``indices``, rule by rule."""
        counts = {_EXACT: int((indices >= 0).sum())}

        def apply_id_matching_rule(
            description: str, keys: pd.Series, reference_keys: pd.Series, needs_majority: bool
        ) -> None:
            matches = self._match_unique_keys(keys, reference_keys, indices)
            if len(matches) > (sum(counts.values()) if needs_majority else 0):
                indices[matches.index], counts[description] = matches.to_numpy(), len(matches)

        unmatched = keys = names.reset_index(drop=True)[indices < 0].astype(str)
        for step, rule in enumerate(self.rules if len(keys) else ()):
            if len(self._keys) == step + 1:
                self._keys.append(rule.transform(self._keys[step]))
            keys = rule.transform(keys) if rule.is_symmetric else keys
            apply_id_matching_rule(rule.description, keys, self._keys[step + 1], rule.needs_majority)
        if self._synonyms is not None:
            synonyms = self._synonyms[self._synonyms.index >= 0]
            apply_id_matching_rule("by synonyms", split_compound_ids(unmatched), synonyms, needs_majority=True)
        if len(counts) > 1:
            names = names.astype(object).mask(indices >= 0, self.ids.to_numpy(object)[indices])
        return IdMatch(names, indices, self.ids, {rule: count for rule, count in counts.items() if count})

    def _match_unique_keys(self, keys: pd.Series, reference_keys: pd.Series, indices: np.ndarray) -> pd.Series:
        """Map the index of each unmatched id to that of the only reference id with the same key."""
        keys = keys[(indices[keys.index] < 0) & (keys != "")]
        is_shared = pc.is_in(pa.array(reference_keys, pa.large_string()), pa.array(keys, pa.large_string()))
        if (shared := reference_keys[np.asarray(is_shared)]).empty:
            return pd.Series(dtype=int)
        pairs = pd.DataFrame({"key": shared.array, "index": shared.index}).drop_duplicates()
        matches = keys.map(pairs.drop_duplicates("key", keep=False).set_index("key")["index"]).dropna()
        return matches[~matches.index.duplicated()].astype(int)


class SampleMatcher(IdMatcher):
    """Sample names, each of which can be matched only once."""

    rules = SAMPLE_RULES

    def _match_unique_keys(self, keys: pd.Series, reference_keys: pd.Series, indices: np.ndarray) -> pd.Series:
        available = reference_keys[~reference_keys.index.isin(indices)]
        if (matches := super()._match_unique_keys(keys, available, indices).drop_duplicates(keep=False)).empty:
            return matches
        # Once s1_b is matched, s1 may have only one candidate left.
        updated = indices.copy()
        updated[matches.index] = matches.to_numpy()
        return pd.concat([matches, self._match_unique_keys(keys, reference_keys, updated)])


def find_id_column(table: pd.DataFrame, ids: pd.Index) -> str:
    """Return the column of ``table`` that contains most of ``ids``."""
    matcher, rows = IdMatcher(ids), table.iloc[:: max(1, min(len(table), len(ids)) // 2000)]
    return max(table, key=lambda column: matcher.match(pd.Index(rows[column]).unique()).matched_names.nunique())
