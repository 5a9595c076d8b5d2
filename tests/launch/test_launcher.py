import os
import shlex
import subprocess
import sys
from pathlib import Path
from signal import SIGKILL, SIGTERM

import pytest

from tests.launch.conftest import LAUNCH

ZONE = ("--zone", "europe-west4-a")
AWKWARD = [
    "train",
    "--gin.MODEL_DIR='gs://b/two  spaces/模型'",
    '--gin.X={"a": [1, 2], "b": "it\'s $HOME `id` \\ & ; *"}',
    "",
    "line\nbreak",
    "--dry-run",
]
# Records its arguments, then runs for as long as the file `hold` is there.
RECORDER = """\
printf '%s\\0' "$@" >>"$HOME/arguments"
trap 'echo saved; exit 143' TERM
echo "output of $HOSTNAME"
while [[ -e $STAND_IN_CLOUD/hold ]]; do sleep 0.1; done
exit "${2:-0}"
"""


@pytest.fixture
def pod(cloud):
    """A spot pod of two workers, whose jobs run until `hold` is removed."""
    cloud.set_program(RECORDER)
    (cloud.folder / "hold").touch()
    cloud.launch("create", "pod", *ZONE, "--type", "v3-16", "--spot", "--", "--labels=a=b c")
    return cloud


def received(cloud):
    return [(home / "arguments").read_text().split("\0")[:-1] for home in cloud.homes("pod")]


def verbs(cloud):
    return [call[4] for call in cloud.calls()]


def test_shellcheck_finds_nothing():
    shellcheck = Path(sys.executable).with_name("shellcheck")
    done = subprocess.run([shellcheck, *LAUNCH.glob("*.sh")], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--type v3-32", "tpu-vm create t --version=tpu-ubuntu2204-base --accelerator-type=v3-32"),
        (
            "--type=v5e-16 --spot",
            "tpu-vm create t --version=v2-alpha-tpuv5-lite --accelerator-type=v5litepod-16 --spot",
        ),
        (
            "--type v6e-8 --queued",
            "queued-resources create t --node-id=t --runtime-version=v2-alpha-tpuv6e"
            " --accelerator-type=v6e-8",
        ),
    ],
)
def test_a_dry_run_prints_the_command_and_does_nothing(cloud, options, expected):
    printed = cloud.launch("create", "t", "--zone=z", "--project=p", "--dry-run", *options.split())
    assert printed.splitlines()[0] == f"gcloud compute tpus {expected} --zone=z --project=p"
    assert not cloud.calls()
    assert not (cloud.folder / "state").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("delete --zone z", "needs one TPU's name"),
        ("delete * --zone z", "needs one TPU's name"),
        ("delete a b --zone z", "unexpected argument b"),
        ("delete a", "give --zone"),
        ("create a --zone z --type v9-8", "give --runtime"),
        ("create a --zone --type v3-8", "--zone needs a value"),
        ("run a --zone z --gin_file x", "go after --"),
        ("resume a --zone z", "no job has been run"),
    ],
)
def test_a_mistake_is_named_before_gcloud_is_called(cloud, arguments, message):
    assert message in cloud.launch(*arguments.split(), status=2)
    assert not cloud.calls()


@pytest.mark.slow
def test_arguments_arrive_intact_and_a_dry_run_shows_the_real_commands(pod):
    pod.set_program(RECORDER.replace('"${2:-0}"', "0"))
    pod.calls()
    words = shlex.split(pod.launch("run", "pod", "--dry-run", "--", *AWKWARD))
    pod.launch("run", "pod", "--", *AWKWARD)
    sent = [word for call in pod.calls() for word in call]

    def without_id(words):
        return [" ".join(w.split(" ")[4:]) if " start " in w else w for w in words]

    assert without_id(words) == without_id(sent)
    (pod.folder / "hold").unlink()
    pod.launch("watch", "pod", "--poll", 0.1)
    assert received(pod) == [AWKWARD, AWKWARD]


@pytest.mark.slow
def test_a_job_outlives_the_connection_excludes_another_and_can_be_stopped(pod):
    pod.launch("run", "pod", "--", "train")
    assert pod.launch("status", "pod").count(": running") == 2
    assert "a job is running" in pod.launch("run", "pod", "--", "batch", status=1)
    assert "still running" in pod.launch("resume", "pod")
    pod.launch("stop", "pod")
    assert pod.launch("status", "pod").count(": stopped") == 2
    log = pod.launch("logs", "pod", "--worker", 1)
    assert "output of worker 1" in log
    assert "saved" in log
    (pod.folder / "hold").unlink()
    pod.launch("resume", "pod")
    pod.launch("watch", "pod", "--poll", 0.1)
    assert received(pod) == [["train", "train"]] * 2
    assert [(home / "installs").read_text() for home in pod.homes("pod")] == ["installed\n"] * 2


@pytest.mark.slow
def test_a_start_that_gcloud_repeats_runs_once(pod):
    (pod.folder / "hold").unlink()
    pod.launch("run", "pod", "--", "train")
    start = next(word for word in pod.calls()[-1] if word.startswith("--command="))
    pod.launch("watch", "pod", "--poll", 0.1)
    home = pod.homes("pod")[0]
    command = ["bash", "-c", start.removeprefix("--command=")]
    again = subprocess.run(command, cwd=home, env={"HOME": home}, capture_output=True, check=True)
    assert (again.stdout, received(pod)[0]) == (b"", ["train"])


@pytest.mark.slow
def test_a_preempted_tpu_is_made_anew_as_it_was_and_no_other_is_touched(pod):
    created = pod.calls()
    pod.launch("create", "other", *ZONE, "--type", "v3-8")
    pod.launch("run", "pod", "--", "batch")
    pod.preempt("pod")
    pod.preempt("other")
    pod.calls()
    (pod.folder / "hold").unlink()
    pod.launch("watch", "pod", "--poll", 0.1)
    calls = pod.calls()
    assert [call for call in calls if call[4] == "create"] == created
    assert [call[5] for call in calls if call[4] == "delete"] == ["pod"]
    assert received(pod) == [["batch"]] * 2
    pod.launch("delete", "pod")
    assert (pod.homes("pod"), len(pod.homes("other"))) == ([], 1)


@pytest.mark.slow
def test_a_queued_tpu_is_waited_for_and_queued_again_after_preemption(cloud):
    cloud.set_program(RECORDER)
    options = ("--type", "v4-8", "--queued", "--spot", "--poll", 0)
    assert "WAITING_FOR_RESOURCES" in cloud.launch("create", "pod", *ZONE, *options)
    cloud.launch("run", "pod", "--", "translate")
    cloud.launch("watch", "pod", "--poll", 0.1)
    cloud.preempt("pod")
    assert "making it anew" in cloud.launch("watch", "pod", "--poll", 0.1)
    assert received(cloud) == [["translate"]]


@pytest.mark.slow
@pytest.mark.parametrize("signal", [SIGKILL, SIGTERM])
def test_a_rebooted_worker_is_restarted_on_the_same_tpu(pod, signal):
    pod.launch("run", "pod", "--", "train")
    os.killpg(int((pod.homes("pod")[1] / "nc-doc-mt/job.pid").read_text()), signal)
    pod.launch("logs", "pod", "--worker", 1)  # returns when the job has ended
    assert ("lost" if signal == SIGKILL else "interrupted") in pod.launch("status", "pod")
    pod.calls()
    (pod.folder / "hold").unlink()
    pod.launch("watch", "pod", "--poll", 0.1)
    assert "delete" not in verbs(pod)
    assert pod.launch("status", "pod").count(": finished") == 2


@pytest.mark.slow
@pytest.mark.parametrize(("job", "watch"), [(2, 1), (3, 3)])
def test_a_job_that_ends_by_itself_is_not_restarted(pod, job, watch):
    (pod.folder / "hold").unlink()
    pod.launch("run", "pod", "--", "batch", job)
    pod.launch("watch", "pod", "--poll", 0.1, status=watch)
    assert received(pod) == [["batch", str(job)]] * 2


@pytest.mark.slow
def test_an_unreachable_tpu_is_not_taken_for_a_missing_one(pod):
    pod.launch("run", "pod", "--", "train")
    pod.calls()
    (pod.folder / "offline").touch()
    assert "ConnectionError" in pod.launch("resume", "pod", status=1)
    pod.launch("delete", "pod", status=1)
    assert verbs(pod) == ["describe", "describe"]


def test_a_pod_refuses_a_command_that_every_worker_would_repeat(pod):
    assert "only train, batch" in pod.launch("run", "pod", "--", "prepare", status=2)


def test_a_name_stays_with_its_zone(pod):
    assert "europe-west4-a" in pod.launch("delete", "pod", "--zone", "us-east1-d", status=2)
    assert pod.homes("pod")


def test_a_pod_is_not_called_with_an_agent_that_lacks_its_key(pod):
    (pod.folder / "agent").write_text("ssh-rsa BBBB other\n")
    pod.calls()
    assert "ssh-add " in pod.launch("run", "pod", "--", "train", status=1)
    assert not pod.calls()


@pytest.mark.slow
def test_logs_are_those_of_the_first_process_whichever_worker_that_is(pod):
    pod.set_program('echo "nc-doc-mt: this is process $JAX_PROCESS_ID of 2"; echo "on $HOSTNAME"')
    pod.launch("run", "pod", "--", "train")
    log = pod.launch("logs", "pod")
    assert ("on worker 1" in log, "on worker 0" in log) == (True, False)


@pytest.mark.slow
def test_watch_ends_or_acts_in_every_state(pod):
    def watch(state, status=1):
        (pod.folder / "pod/state").write_text(state)
        return pod.launch("watch", "pod", "--poll", 0, "--patience", 2, status=status)

    (pod.folder / "hold").unlink()
    pod.launch("run", "pod", "--", "train")
    pod.calls()
    for state in ("CREATING", "STARTING", "RESTARTING", "REIMAGING", "REPAIRING", "STOPPING", ""):
        assert "has not run for 2 polls" in watch(state)
    for state in "HIDDEN", "NEWER_THAN_THE_SCRIPT":
        assert f"is {state}, and cannot be used" in watch(state)
    assert "has been deleted" in watch("DELETING")
    assert "`resume pod` starts it" in watch("STOPPED")
    assert set(verbs(pod)) == {"describe"}
    pod.launch("resume", "pod")
    assert "start" in verbs(pod)
    (pod.folder / "pod/state").write_text("UNKNOWN")
    assert "making it anew" in pod.launch("watch", "pod", "--poll", 0.1)
