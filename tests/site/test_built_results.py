"""Results of real studies that the site's build computes anyway, so that no test need run them again."""

import json

import pandas as pd
import pytest

import omics_lib as ol
from omics_lib.papers.vervet.analysis.traits import MOUSE_RESULTS_DIRECTORY
from omics_lib.paths import CONTENT_DIRECTORY

SITE_DIRECTORY = CONTENT_DIRECTORY / "_build" / "html"


@pytest.mark.parametrize("path", sorted(MOUSE_RESULTS_DIRECTORY.iterdir()), ids=lambda path: path.stem)
def test_stored_mouse_results_match_built_page(path, real_data):
    actual = ol.read_result(SITE_DIRECTORY / "vervet/mouse_ageing/results" / path.name)
    pd.testing.assert_frame_equal(actual, ol.read_result(path), atol=1e-6)


def test_golub_classes_are_supported_at_rank_three():
    record = json.loads((SITE_DIRECTORY / "hybrid_fish/golub/run.json").read_text())
    assert (record["headline"]["rank"], record["evidence"]) == (3, {"classes": "supported"})
