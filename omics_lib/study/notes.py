"""Notes with a kind, which a report repeats outside its data section."""

from collections.abc import Iterable
from typing import Literal, Self

NoteKind = Literal["normalisation", "warning", "source", "units"]


class Note(str):
    """A sentence on normalisation, on suspect input, on an added source, or on inferred experimental units."""

    kind: NoteKind

    @classmethod
    def create(cls, kind: NoteKind, text: str) -> Self:
        note = cls(text)
        note.kind = kind
        return note


def filter_notes_by_kind(notes: Iterable[str], *kinds: NoteKind) -> list[Note]:
    return [note for note in notes if isinstance(note, Note) and note.kind in kinds]
