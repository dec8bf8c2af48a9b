"""Downloads, from a loopback server. The papers' files are generated here, in the layouts that the loaders expect."""

import gzip
import json
import os
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import numpy as np
import pandas as pd
import pytest
from support import QuietHandler, build_parameter_flags, run_command, serve_directory

import omics_lib as ol
from omics_book.runner.cli import app
from omics_book.runner.fetch import download_url, fetch_file
from omics_lib.datasets.registry import Download, list_registered_downloads

GENES = [f"PCAN011a{number:06d}" for number in range(120)]


@pytest.fixture
def publish_file(write):
    def write_served_file(url_path, content):
        content = content if isinstance(content, bytes) else content.encode()
        body = gzip.compress(content) if url_path.endswith(".gz") else content
        return write(body, f"server/{unquote(urlsplit(url_path).path)}")

    return write_served_file


def run_fetch(tmp_path, dataset):
    with serve_directory(tmp_path / "server") as url:
        app(["fetch", dataset, "--mirror", url], standalone_mode=False)


def list_cached_files():
    return sorted(path.name for path in Path(os.environ["OMICS_BOOK_DATA"]).rglob("*") if path.is_file())


def publish_species(publish_file, species, first_accession, expression_names, bisulfite_names):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "Scaffold": "scf",
            "From": np.arange(120) * 100 + 1,
            "To": np.arange(120) * 100 + 50,
            "Sense": "+",
            "Size": 50,
        },
        GENES,
    )
    table[expression_names] = rng.normal(5, 1, (120, len(expression_names))).round(3)
    publish_file(
        f"geo/series/GSE59nnn/GSE59525/suppl/GSE59525_RPKM_{species}.txt.gz", table.to_csv(sep="\t", index_label="Gene")
    )
    for number, name in enumerate(bisulfite_names, first_accession):
        sites = "".join(f"scf\t{100 * n + 5}\t+\t{rng.integers(20)}\t30\tCG\tCGA\n" for n in range(120))
        publish_file(f"geo/samples/GSM1438nnn/GSM{number}/suppl/GSM{number}_{species}{name}_CX.txt.gz", sites)
    return table


def test_polistes_files_are_fetched_and_compared_with_paper(publish_file, tmp_path, write):
    names = [f"{n}Q" for n in range(4)] + [f"{n}W" for n in range(6)]
    table = publish_species(
        publish_file, "Pcan", 1438850, names, ["_Synthetic", "21Q", "43Q", "75Q", "26W", "42W", "76W"]
    )
    with pytest.raises(ol.InputError, match="omics-book fetch paper_polistes"):
        ol.load_study("social_insects", dataset="paper_polistes")
    run_fetch(tmp_path, "paper_polistes")
    study = ol.load_study("social_insects", dataset="paper_polistes")
    np.testing.assert_allclose(study.layers["expression"].values[names], 2 ** table[names])
    assert study.layers["methylation"].groups.value_counts().to_dict() == {"queen": 3, "worker": 3, "control": 1}
    go = write("".join(f"{gene}P1\tGO:0000001\n" for gene in GENES[:20]), "go.tsv")
    run_command(
        "run",
        "social_insects",
        *build_parameter_flags(dataset="paper_polistes", gene_sets=go, null_runs=2),
        "-o",
        tmp_path / "run",
    )
    assert (
        ol.read_result(tmp_path / "run/results/beside_paper.tsv").loc[
            "P. canadensis, expression: genes selected", "verdict"
        ]
        == "differs"
    )


def test_dinoponera_castes_come_from_column_names_or_sample_file(publish_file, tmp_path, write):
    bisulfite = ["_Synthetic", "1AQ", "2AQ", "3AQ", "1CW", "3CW", "3DW"]
    names = [f"Alpha_{n}" for n in range(7)] + [f"Low_{n}" for n in range(6)]
    publish_species(publish_file, "Dqua", 1438857, names, bisulfite)
    run_fetch(tmp_path, "paper_dinoponera")
    assert (
        ol.load_study("social_insects", dataset="paper_dinoponera").layers["expression"].groups == "queen"
    ).sum() == 7
    path = next(list_registered_downloads("paper_dinoponera")).path
    path.write_bytes(gzip.decompress(path.read_bytes()).replace(b"Alpha", b"x"))
    with pytest.raises(ol.InputError, match="sample"):
        ol.load_study("social_insects", dataset="paper_dinoponera")
    sample_file = write("sample,group\nx_0,queen\nx_1,queen\nLow_0,worker\n")
    gff = write("scf\t.\tgene\t1\t500\t.\t+\t.\tID=1;gene_name=long\n", "genes.gff3")
    study = ol.load_study(
        "social_insects", dataset="paper_dinoponera", samples=sample_file, regions=gff, region_attribute="gene_name"
    )
    assert [layer.values.shape for layer in study.layers.values()] == [(120, 3), (1, 7)]


def test_ferreira_file_has_four_groups(publish_file, tmp_path):
    names = [f"{group}{n}" for group in ("Queen", "Worker", "Foundress", "Callow") for n in (1, 2)]
    table = pd.DataFrame(np.random.default_rng(0).lognormal(3, 1, (120, 9)), GENES, ["gi", *names])
    publish_file(next(list_registered_downloads("paper_ferreira")).url, table.to_csv(index_label="id"))
    run_fetch(tmp_path, "paper_ferreira")
    assert (
        ol.load_study("social_insects", dataset="paper_ferreira").layers["expression"].groups.value_counts().tolist()
        == [2] * 4
    )


def test_vinclozolin_files_are_discovered_from_series_matrices(publish_file, tmp_path):
    rng, probes = np.random.default_rng(0), range(10_000, 10_300)
    arrays, profiles = [f"GSM{n}" for n in range(1065332, 1065340)], [f"GSM{n}" for n in range(1438556, 1438562)]
    peaks = {
        s: f"geo/samples/GSM1438nnn/{s}/suppl/{s}_x{s[-2:]}_ratio_peaks_mapToFeatures_All_Peaks.txt.gz"
        for s in profiles
    }

    def format_series_matrix(samples, lines, table=""):
        header = "".join(
            "\t".join([f"!Sample_{key}", *cells]) + "\n" for key, cells in [("geo_accession", samples), *lines]
        )
        return f'!Series_title\t"x"\n{header}!series_matrix_table_begin\n{table}!series_matrix_table_end\n'

    values = pd.DataFrame(rng.lognormal(5, 0.5, (300, 8)), probes, arrays).to_csv(sep="\t", index_label="ID_REF")
    publish_file(
        "geo/series/GSE43nnn/GSE43559/matrix/GSE43559_series_matrix.txt.gz",
        format_series_matrix(arrays, [("platform_id", ["GPL6247"] * 8)], values),
    )
    files = [
        ("supplementary_file", [f"ftp://host/{s}.pair.gz" for s in profiles]),
        ("supplementary_file", [f"ftp://host/{path}" for path in peaks.values()]),
    ]
    publish_file(
        "geo/series/GSE59nnn/GSE59510/matrix/GSE59510_series_matrix.txt.gz", format_series_matrix(profiles, files)
    )
    rows = "".join(f"{probe}\tSym{n // 2}\tNM_{n // 2},NM_{n}\n" for n, probe in enumerate(probes))
    publish_file(
        "geo/platforms/GPL6nnn/GPL6247/annot/GPL6247.annot.gz",
        f"^Annotation\n!platform_table_begin\nID\tGene symbol\tGenBank Accession\n{rows}!platform_table_end\n",
    )
    for path in peaks.values():
        rows = "".join(f"{n}\t{rng.uniform(2, 6):.3f}\tx\tNM_{rng.integers(250)}\n" for n in range(1000))
        publish_file(path, f"PEAK_ID\tPEAK_SCORE\tName\taccession\n{rows}")
    run_fetch(tmp_path, "paper_vinclozolin")
    study = ol.load_study("vinclozolin", dataset="paper_vinclozolin")
    assert list(study.layers["methylation"].groups.loc[lambda g: g == "E13"].index) == [
        "GSM1438557",
        "GSM1438558",
        "GSM1438561",
    ]
    run_command(
        "run",
        "vinclozolin",
        *build_parameter_flags(dataset="paper_vinclozolin", absent_peaks="zero"),
        "-o",
        tmp_path / "run",
    )
    record = json.loads((tmp_path / "run/run.json").read_text())
    assert (record["data_kind"], record["headline"]["shared_genes"]) == ("paper", 250)


def test_pinned_files_are_verified_and_not_fetched_twice(publish_file, tmp_path, real_data):
    for download in list_registered_downloads("termite"):
        served = publish_file(download.url, (real_data / "downloads" / download.file).read_bytes())
    run_fetch(tmp_path, "termite")
    assert ol.load_study("social_insects", dataset="termite").kind == "companion"
    served.write_bytes(b"changed")
    run_fetch(tmp_path, "termite")
    download.path.write_bytes(b"damaged")
    with serve_directory(tmp_path / "server") as url:
        assert "SHA256" in run_command("fetch", "termite", "--mirror", url, ok=False).stderr


CONTENT = gzip.compress(np.random.default_rng(0).bytes(5000))
RESPONSES = {
    "complete": (200, {}, CONTENT),
    "dropped connection": (200, {"Content-Length": str(len(CONTENT))}, CONTENT[:2000]),
    "truncated gzip": (200, {}, CONTENT[:2000]),
    "html page": (200, {}, b"<html>Busy</html>"),
    "403": (403, {}, b""),
    "404": (404, {}, b""),
    "429": (429, {}, b""),
    "503": (503, {}, b""),
    "retry after seconds": (429, {"Retry-After": "7"}, b""),
    "retry after date": (403, {"Retry-After": "Thu, 01 Jan 2026 00:01:30 GMT"}, b""),
    "invalid retry after": (429, {"Retry-After": "soon"}, b""),
}
CURRENT_TIME = datetime(2026, 1, 1, tzinfo=UTC).timestamp()


@pytest.fixture
def fetch_after_failures(tmp_path, monkeypatch):
    """Return a function that fetches a file whose first responses are the named ones, and returns the retry delays."""
    delays = []
    monkeypatch.setattr(download_url.retry, "sleep", delays.append)
    monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(time=lambda: CURRENT_TIME))

    def fetch_once(*failures):
        response_names = iter(failures)

        class FailingHandler(QuietHandler):
            def do_GET(self):
                status, headers, body = RESPONSES[next(response_names, "complete")]
                self.send_response(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body)

        with serve_directory(tmp_path, FailingHandler) as url:
            fetch_file(Download("set/table.gz", f"{url}/table.gz"))
        return delays

    return fetch_once


@pytest.mark.parametrize(
    ("failures", "cause"),
    [
        (["dropped connection"] * 5, "IncompleteRead"),
        (["429"] * 5, "429"),
        (["truncated gzip"], "table.gz.*truncated"),
        (["html page"], "HTML"),
        (["404"], "404"),
    ],
)
def test_failed_download_leaves_no_file(failures, cause, fetch_after_failures):
    with pytest.raises(ol.InputError, match=cause):
        fetch_after_failures(*failures)
    assert list_cached_files() == []


@pytest.mark.parametrize(
    ("failures", "expected_delays"),
    [
        (["dropped connection", "503", "503"], [1, 3, 9]),
        (["403", "429"], [60, 120]),
        (["retry after seconds"], [7]),
        (["retry after date"], [90]),
        (["invalid retry after"], [60]),
    ],
)
def test_transient_failure_is_retried(failures, expected_delays, fetch_after_failures, tmp_path, write):
    assert fetch_after_failures(*failures) == expected_delays
    path = tmp_path / "cache/set/table.gz"
    assert (list_cached_files(), path.read_bytes()) == (["table.gz"], CONTENT)
    assert path.stat().st_mode == write("any other new file").stat().st_mode
