"""How a command ends when its output cannot be written, or when it is interrupted."""

import gc
import os
import signal
import subprocess
import sys
import threading

import pytest

from nc_doc_mt.cli import convert


@pytest.fixture
def text(tmp_path):
    (tmp_path / "in.txt").write_text("Eins.\n")
    return tmp_path / "in.txt"


@pytest.mark.slow
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("convert in.txt >/dev/full", 1, "standard output: cannot write: No space left on device"),
        ("--help >/dev/full", 1, "standard output: cannot write: No space left on device"),
        ("evaluate in.txt --ref in.txt >&-", 2, "standard output is closed"),
    ],
)
def test_a_full_or_closed_standard_output_gives_one_line(text, command, status, message):
    script = ["sh", "-c", f'unset PYTHONUNBUFFERED; "$0" -m nc_doc_mt {command}', sys.executable]
    done = subprocess.run(script, cwd=text.parent, capture_output=True, text=True)
    *notices, last = done.stderr.splitlines()
    assert (done.returncode, last.startswith(f"nc-doc-mt: error: {message}")) == (status, True)
    assert all(line.startswith("nc-doc-mt: ") for line in notices)


def test_a_reader_that_has_gone_ends_the_command_quietly(cli, text, monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        assert cli("convert", text) == (1, "", "")


def in_a_collectors_callback():
    def press_once(phase, info):
        if phase == "stop" and not pressed:
            pressed.append(True)
            signal.raise_signal(signal.SIGINT)

    pressed = []
    gc.callbacks.append(press_once)
    gc.collect(0)
    gc.callbacks.remove(press_once)
    for _ in range(3000):
        threading.Event().wait(0.01)
    pytest.fail("the work went on")


def caught_by_a_library():
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)


def turned_into_another_error():
    caught_by_a_library()
    raise ImportError("initialization failed")


@pytest.mark.parametrize(
    "press", [in_a_collectors_callback, caught_by_a_library, turned_into_another_error]
)
def test_a_ctrl_c_that_gets_lost_still_stops_the_run_and_spares_its_output(
    cli, text, monkeypatch, request, press
):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    run, output = convert.run, text.with_name("out.jsonl")
    output.write_text("earlier")
    monkeypatch.setattr(convert, "run", lambda args: press() or run(args))
    assert cli("convert", text, "-o", output) == (130, "", "nc-doc-mt: interrupted\n")
    assert output.read_text() == "earlier"
    monkeypatch.undo()
    assert cli("convert", text, "-o", output)[0] == 0
