import itertools
import os
import signal
from pathlib import Path

from tests import processes
from tests.batch.test_batch import contents

pytestmark = processes.forks

WORDS = ["er", "kam", "nach", "hause", "sie", "ging", "weg", "und", "las"]
DOCUMENTS = [f"{WORDS[i % 9]} {WORDS[i % 7]}\n{WORDS[i % 5]}\n" for i in range(20)]


def doomed(command):
    """The program, killed between writing its third file (its second group) and renaming it."""
    calls, replace = itertools.count(1), Path.replace

    def dying(partial, target):
        if command[3] in target.parents and next(calls) == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        return replace(partial, target)

    Path.replace = dying
    processes.run_commands(command)


def test_a_killed_and_restarted_job_gives_the_bytes_of_a_clean_one_and_of_translate(
    cli, models, tmp_path
):
    text, job = tmp_path / "in.txt", tmp_path / "job"
    text.write_text("\n".join(DOCUMENTS))
    options = [*(f"--{role}={path}" for role, path in models.items()), "-k", "2", "-b", "1"]
    options += ["--documents", "1"]  # so that a shard has two groups

    def command(folder, index):
        return [
            "batch",
            text,
            "--output-dir",
            folder,
            f"--shard_id={index}",
            "--num_shards=2",
            *options,
        ]

    assert [cli(*command(tmp_path / "clean", index))[0] for index in (0, 1)] == [0, 0]
    calls = (processes.run_commands, command(job, 0)), (doomed, command(job, 1))
    assert processes.side_by_side(*calls) == [0, -signal.SIGKILL]
    assert cli("batch", text, "--output-dir", job, "--merge")[0] == 2

    status, _, errors = cli(*command(job, 1))
    assert (status, "resuming after 8 of 10 documents" in errors) == (0, True)
    assert contents(job) == contents(tmp_path / "clean")
    assert (
        cli("batch", text, "--output-dir", job, "--merge")[:2]
        == cli("translate", text, *options)[:2]
    )

    status, _, errors = cli(*command(job, 1), "-b", "2")
    assert (status, "other models or settings" in errors) == (2, True)


def test_a_host_with_nothing_to_do_holds_up_no_other(cli, models, tmp_path):
    text, job = tmp_path / "in.txt", tmp_path / "job"
    text.write_text(DOCUMENTS[0])
    options = f"--proposal={models['proposal']}", "--mode=proposal", "-k2"
    host = processes.run_commands, ["batch", text, "--output-dir", job, *options]
    assert processes.side_by_side(host, host, joined=True) == [0, 0]
    merged = cli("batch", text, "--output-dir", job, "--merge")
    assert merged[:2] == cli("translate", text, *options)[:2]

    # As after a preemption: the first host's shard is complete, and the second's is not.
    text.write_text("\n".join(DOCUMENTS[:2]))
    again = ["batch", text, "--output-dir", tmp_path / "again", *options]
    assert cli(*again, "--shard_id=0", "--num_shards=2")[0] == 0
    assert processes.side_by_side(*[(processes.run_commands, again)] * 2, joined=True) == [0, 0]
    assert len(list(tmp_path.glob("again/*.COMPLETED"))) == 2
