"""End-to-end tests of the commands: reruns, sweeps, copies and signals."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time

import nbformat
import papermill
import psutil
import pytest
from support import COMMAND, build_parameter_flags, read_result_files, run_command, simulate_noise

import omics_lib as ol
from omics_book.runner import record
from omics_book.runner.kernel import start_kernel
from omics_book.runner.run import execute_notebook, run_notebook
from omics_book.runner.sources import read_notebook
from omics_lib.errors import RunError
from omics_lib.papers.catalogue import find_chapter

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


@pytest.fixture
def input_flags(study_directory):
    return build_parameter_flags(expression=study_directory / "x.csv", samples=study_directory / "sheet.csv")


def read_record(directory):
    return json.loads((directory / "run.json").read_text(encoding="utf-8"))


def test_moved_run_repeats_and_failed_rerun_keeps_output(input_flags, study_directory, tmp_path, read_tree):
    long_directory = tmp_path / ("long" * 30)
    long_directory.mkdir()
    environment = os.environ | {"TMPDIR": str(long_directory)}
    process = run_command("run", "your_study", *input_flags, "-o", study_directory / "first", env=environment)
    run_record = read_record(study_directory / "first")
    assert all(line[:20] in process.stdout for line in run_record["answer"] + run_record.get("warnings", []))
    assert process.stderr.count("your_study: ") > 3  # progress lines
    for name, content in read_tree(study_directory / "first").items():
        assert tmp_path.name.encode() not in (content or b""), name

    moved = study_directory.rename(tmp_path / "moved")
    rerun = ["run", "your_study", "-f", moved / "first/run.json", "-o", moved / "second"]
    run_command(*rerun)
    assert "changed_inputs" not in read_record(moved / "second")
    assert read_result_files(moved / "first") == read_result_files(moved / "second")

    expected_tree = read_tree(moved / "second")
    with (moved / "x.csv").open("a") as matrix:
        matrix.write("extra,1,2,3,4,5,6,7,oops\n")
    warning, *_, error = run_command(*rerun, ok=False).stderr.splitlines()
    assert "changed" in warning and "expression" in warning
    assert all(part in error for part in ("x.csv", "62", "s8"))
    assert read_tree(moved / "second") == expected_tree

    table, content = moved / "second/results/genes.tsv", (moved / "x.csv").read_bytes()
    table.write_bytes(content)
    process = run_command(*rerun, *build_parameter_flags(expression=table), ok=False)
    assert "inputs of this run: results/genes.tsv" in process.stderr
    assert table.read_bytes() == content


def test_suggested_rerun_works_with_commas_and_quotes_in_names(tmp_path):
    matrix, groups = simulate_noise(600, [6, 6])
    matrix.iloc[:100, 6:] += 4
    matrix.iloc[100:200, :6] += 4
    groups = groups.map({"a": "control, 0 h", "b": 'drug "X", 2 h'})
    swapped = groups.copy()
    swapped.iloc[[0, -1]] = groups.iloc[[-1, 0]].to_numpy()
    format_name = "{}, Ann's lane".format
    matrix.rename(columns=format_name).to_csv(tmp_path / "x.csv")
    swapped.rename(format_name).to_csv(tmp_path / "samples.csv", index_label="sample")
    flags = build_parameter_flags(expression=tmp_path / "x.csv", samples=tmp_path / "samples.csv")
    command = ["run", "your_study", *flags, "-o", tmp_path / "out"]

    warning = next(line for line in run_command(*command).stdout.splitlines() if "-p relabel" in line)
    run_command(*command, *shlex.split(warning[warning.index("-p relabel") :]))

    samples = ol.read_result(tmp_path / "out/results/samples.tsv")
    assert samples["group"].to_dict() == groups.rename(format_name).to_dict()
    assert set(samples["verdict"]) == {"ok"}


def test_notebook_error_names_cell_and_exception(write, tmp_path):
    notebook = read_notebook(write("# %%\n1 / 0\n", "broken.py"))
    with start_kernel(tmp_path) as kernel, pytest.raises(RunError, match=r"1 / 0.*ZeroDivisionError"):
        execute_notebook("broken", notebook, {}, kernel)


def test_kernel_blocks_no_imports(write, tmp_path):
    code = "import sys\nprint([name for name, module in sys.modules.items() if module is None])"
    with start_kernel(tmp_path) as kernel:
        executed = execute_notebook("page", read_notebook(write(f"# %%\n{code}\n", "page.py")), {}, kernel)
    assert executed.cells[-1].outputs[0].text == "[]\n"


def test_string_parameters_reach_notebook_unchanged_and_stderr_is_redacted(write, tmp_path):
    strings = ["~ batch + a * b", "a b - c:d", "s1=a", '"; 1 / 0 #', "\\", "'{pm}' $HOME\n%%bash", "β−猫🐒", "007"]
    code = "import json, warnings\nwarnings.warn('careful')\nprint(json.dumps([title, contrasts]))"
    source = write(f'# %% tags=["parameters"]\ntitle = contrasts = None\n\n# %%\n{code}\n', "source/page.py")
    parameters = {"title": " ".join(strings), "contrasts": strings}
    with start_kernel(tmp_path) as kernel:
        run_notebook(read_notebook(source), parameters, record.create_notebook_record(source, parameters, {}), kernel)
    streams = {output.name: output.text for output in nbformat.read(tmp_path / "notebook.ipynb", 4).cells[-1].outputs}
    assert json.loads(streams["stdout"]) == list(parameters.values())
    assert "careful" in streams["stderr"]
    assert os.sep not in streams["stderr"]


def test_executed_notebook_has_one_parameters_cell_whose_edits_apply(write, tmp_path):
    text = '# %% tags=["parameters"]\nrank = None  # Classes.\ntitle = None  # Title.\n\n# %%\nprint(rank, title)\n'
    source, parameters = write(text, "source/page.py"), {"rank": 3, "title": "a\\1'\n"}
    with start_kernel(tmp_path) as kernel:
        run_notebook(read_notebook(source), parameters, record.create_notebook_record(source, parameters, {}), kernel)
    notebook = nbformat.read(tmp_path / "notebook.ipynb", 4)
    notebook.cells[0].source = notebook.cells[0].source.replace("rank = 3  #", "rank = 4  #")
    with start_kernel(tmp_path) as kernel:
        assert execute_notebook("page", notebook, {}, kernel).cells[-1].outputs[0].text == "4 a\\1'\n\n"


def test_story_rejects_changed_parameters(tmp_path):
    flags = build_parameter_flags(dataset="golub", rank=4)
    process = run_command("run", "hybrid_fish", *flags, "--story", "golub", "-o", tmp_path, ok=False)
    assert "leave out --story" in process.stderr


def test_runner_imports_no_plotting_library():
    code = "import sys, omics_book.runner.run; print('matplotlib' in sys.modules, 'pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "False"]


def test_library_imports_without_writable_numba_cache():
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}  # as in a read-only install
    subprocess.run([sys.executable, "-c", "import omics_lib; omics_lib.nmf"], env=environment, check=True)


def test_changed_file_in_input_directory_is_detected(write):
    samples, counts = write("", "sheet.csv"), write("1", "salmon/s1/quant.sf")
    parameters = find_chapter("your_study").validate_parameters({"expression": counts.parents[1], "samples": samples})
    recorded = record.create_chapter_record("your_study", parameters)["inputs"]
    counts.write_text("22")
    current = record.create_chapter_record("your_study", parameters)["inputs"]
    assert record.find_changed_inputs(recorded, current) == ["expression/s1/quant.sf"]


def test_fingerprint_depends_on_source_inputs_parameters_and_both_packages(write, monkeypatch, tmp_path):
    package_names = [directory.name for directory in record.PACKAGE_DIRECTORIES]
    assert package_names == ["omics_lib", "omics_book"]
    monkeypatch.setattr(record, "PACKAGE_DIRECTORIES", [tmp_path / name for name in package_names])
    source, data = write("x", "page.py"), write("1", "data.csv")
    code_files = [write("1", name) for name in ("omics_lib/a.py", "omics_book/b/c.py", "omics_book/b/d.js")]

    def compute_fingerprint(seed=0):
        record._compute_package_checksums.cache_clear()
        return record.create_notebook_record(source, {"seed": seed}, {"data": data})["fingerprint"]

    fingerprints = {compute_fingerprint(), compute_fingerprint(), compute_fingerprint(seed=1)}
    for path in (source, data, *code_files):
        path.write_text("changed")
        fingerprints.add(compute_fingerprint())
    record._compute_package_checksums.cache_clear()
    assert len(fingerprints) == 7


def start_command(arguments, is_ready, sighup_handler=signal.SIG_DFL):
    """Start a command, wait until `is_ready()` and it has a kernel, and return the process and its kernels."""

    def set_signal_handlers():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, sighup_handler)

    command = [COMMAND, *map(str, arguments)]
    process = psutil.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=set_signal_handlers)
    for _ in range(1200):
        assert process.poll() is None, process.stderr.read()
        if is_ready() and (kernels := process.children()):
            return process, kernels
        time.sleep(0.1)
    process.kill()
    raise AssertionError("no kernel started")


def assert_terminated(kernels):
    for _ in range(150):
        try:
            if all(not kernel.is_running() or kernel.status() == psutil.STATUS_ZOMBIE for kernel in kernels):
                return
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.1)
    raise AssertionError("a kernel outlived its command")


@posix_only
def test_interrupted_sweep_resumes(input_flags, tmp_path):
    command = ["sweep", "your_study", *input_flags, "--vary", "seed=1,2", "-j", "1", "-o", tmp_path / "grid"]
    process, kernels = start_command(command, lambda: any(tmp_path.glob("grid/*/run.json")))
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode != 0
    assert_terminated(kernels)
    modification_times = {path: path.stat().st_mtime_ns for path in tmp_path.glob("grid/*/run.json")}
    assert f"{len(modification_times)} of 2 runs" in run_command(*command).stderr
    assert {path: path.stat().st_mtime_ns for path in modification_times} == modification_times
    assert len(list(tmp_path.glob("grid/*/report.html"))) == 2


@posix_only
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_signal_terminates_kernel_and_leaves_no_output(signal_name, tmp_path):
    command = ["run", "social_insects", *build_parameter_flags(null_runs=1000), "-o", tmp_path / "out"]
    process, kernels = start_command(command, lambda: any(tmp_path.glob("out/*/new")))
    process.stderr.readline()  # the first progress line
    process.send_signal(getattr(signal, signal_name))
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert_terminated(kernels)
    assert not any(tmp_path.glob("out/[!.]*" if signal_name == "SIGKILL" else "out"))


@posix_only
def test_run_under_nohup_ignores_sighup(input_flags, tmp_path):
    command = ["run", "your_study", *input_flags, "-o", tmp_path / "out"]
    process, _ = start_command(command, lambda: True, signal.SIG_IGN)
    process.send_signal(signal.SIGHUP)
    process.communicate(timeout=120)
    assert process.returncode == 0


def test_sweep_uses_single_threaded_dask_cluster_and_survives_failed_run(input_flags, tmp_path):
    distributed = pytest.importorskip("distributed")
    command = ["sweep", "your_study", *input_flags, "--vary", "reference=a,nobody", "-o", tmp_path / "grid"]
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as dask:
        process = run_command(*command, "--scheduler", dask.scheduler_address, ok=False)
        assert dask.scheduler.n_tasks == 2
    assert "reference=nobody" in process.stderr.splitlines()[-1]
    assert ol.read_result(tmp_path / "grid/summary.tsv")["status"].tolist() == ["done", "failed"]
    assert len(ol.read_result(next(tmp_path.glob("grid/reference-a-*/results/genes.tsv")))) == 60


def test_copied_notebook_runs_and_edits_are_not_overwritten(tmp_path):
    run_command("copy", tmp_path)
    assert not any('"solution"' in path.read_text(encoding="utf-8") for path in tmp_path.rglob("*.ipynb"))
    expected_paths, notebook = set(tmp_path.rglob("*")), tmp_path / "your_study.ipynb"
    executed = papermill.execute_notebook(notebook, None, cwd=tmp_path, progress_bar=False)
    assert 'class=\\"answer' in json.dumps(executed.cells)
    assert set(tmp_path.rglob("*")) == expected_paths
    notebook.write_text("my work")
    assert "modified files: your_study.ipynb" in run_command("copy", tmp_path, ok=False).stderr
    assert notebook.read_text() == "my work"


def test_compare_accepts_user_background(tmp_path):
    simulate_noise(300, [4, 4])[0].to_csv(tmp_path / "x.csv")
    run_command("compare", tmp_path / "x.csv", "--size", "3", "--repeats", "2", "-j", "1", "-o", tmp_path / "out")
    assert len(ol.read_result(tmp_path / "out/summary.tsv")) == 5 * 6
