"""The collection of gene sets that the readers return and the enrichment tests take."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from omics_lib.errors import InputError
from omics_lib.identifiers import IdMatch, IdMatcher


class GeneSets(Mapping[str, frozenset[str]]):
    """A read-only mapping of term to genes, held as one sparse matrix.

    Parameters
    ----------
    sets
        Term to genes. A gene listed twice counts once.
    names
        Term to a readable name, where the term is an id.
    synonyms
        Genes, indexed by their other names. They are used for ids that do not match as written.

    Examples
    --------
    >>> sets = GeneSets({"T1": ["a", "b", "b"], "T2": ["c"]}, names={"T1": "first"})
    >>> sets
    GeneSets(2 terms, 3 genes)
    >>> sorted(sets["T1"])
    ['a', 'b']
    """

    def __init__(
        self,
        sets: Mapping[str, Iterable[str]],
        names: Mapping[str, str] | None = None,
        *,
        synonyms: pd.Series | None = None,
    ) -> None:
        if any(isinstance(genes, str) for genes in sets.values()):
            raise InputError("Each gene set must be a list of genes, not one string.")
        members = [list(genes) for genes in sets.values()]
        rows = np.repeat(np.arange(len(members)), list(map(len, members)))
        self._build_membership_matrix(list(sets), rows, np.fromiter(chain.from_iterable(members), object), names or {})
        self.synonyms = synonyms

    @classmethod
    def from_tab_separated(cls, sets: Mapping[str, str], names: Mapping[str, str]) -> GeneSets:
        """Build from each set's tab-separated genes. Arrow splits a million names five times faster than Python."""
        lists = pc.split_pattern(pa.array(sets.values(), pa.large_string()), "\t")
        members, instance = pd.Series(lists.flatten(), lists.value_parent_indices().to_numpy(), "str"), cls({})
        members = members[members != ""]
        instance._build_membership_matrix(list(sets), members.index.to_numpy(), members, names)
        return instance

    def _build_membership_matrix(
        self, terms: list[str], rows: np.ndarray, members: np.ndarray | pd.Series, names: Mapping[str, str]
    ) -> None:
        codes, genes = pd.factorize(members)
        self.terms, self.genes = pd.Index(terms, name="term"), pd.Index(genes, name="gene")
        self.names = pd.Series([names.get(term) or term for term in terms], self.terms)
        self.matrix = sparse.csr_array((np.ones(len(codes), bool), (rows, codes)), shape=(len(terms), len(genes)))

    @cached_property
    def _id_matcher(self) -> IdMatcher:
        return IdMatcher(self.genes, synonyms=self.synonyms)

    def __getitem__(self, term: str) -> frozenset[str]:
        row = self.terms.get_loc(term)
        return frozenset(self.genes[self.matrix.indices[self.matrix.indptr[row] : self.matrix.indptr[row + 1]]])

    def __iter__(self) -> Iterator[str]:
        return iter(self.terms)

    def __len__(self) -> int:
        return len(self.terms)

    def __repr__(self) -> str:
        return f"GeneSets({len(self):,} terms, {len(self.genes):,} genes)"

    def match(self, ids: pd.Index, annotation: pd.DataFrame | pd.Series | None = None, name: str = "") -> IdMatch:
        """Match ``ids`` to the genes of the sets. A poor match is an error that shows ids from both sides."""
        match, reference = (
            self._id_matcher.match(ids, annotation),
            f"the gene sets '{name}'" if name else "the gene sets",
        )
        if match.has_too_few_matches and not IdMatcher(self.terms).match(ids, annotation).has_too_few_matches:
            match.require_overlap("genes", reference, "The genes match the terms: name the columns 'term' and 'gene'.")
        return match.require_overlap("genes", reference)
