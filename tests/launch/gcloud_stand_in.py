"""A `gcloud` whose TPUs are folders, and whose workers are processes on this machine.

It takes only the flags in gcloud 528's manual pages. `$STAND_IN_CLOUD/NAME` holds a TPU's
`state` and a home folder for each worker; a queued one also has a file `queue` of coming states.
"""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

CLOUD = Path(os.environ.get("STAND_IN_CLOUD", ""))
EVERYWHERE = {"--zone", "--project", "--quiet", "--format"}
CREATE = {"--accelerator-type", "--spot", "--network", "--internal-ips", "--labels", "--reserved"}
FLAGS = {
    "tpu-vm create": CREATE | {"--version"},
    "tpu-vm describe": set(),
    "tpu-vm delete": set(),
    "tpu-vm start": set(),
    "tpu-vm ssh": {"--worker", "--command", "--internal-ip"},
    "tpu-vm scp": {"--worker", "--internal-ip"},
    "queued-resources create": CREATE | {"--runtime-version", "--node-id"},
    "queued-resources describe": set(),
    "queued-resources delete": {"--force"},
}


def kill_jobs(tpu):
    """What losing its machines does to the jobs that the launcher started on `tpu`."""
    for record in tpu.glob("worker */nc-doc-mt/job.pid"):
        if not record.with_name("job.status").exists():
            with contextlib.suppress(ProcessLookupError, ValueError):
                os.killpg(int(record.read_text()), signal.SIGKILL)
        record.unlink()


def create(tpu, flags, queued):
    if tpu.exists():
        sys.exit("ERROR: ALREADY_EXISTS")
    assert flags["--runtime-version" if queued else "--version"]
    for index in range(max(1, int(flags["--accelerator-type"].split("-")[1]) // 8)):
        (tpu / f"worker {index}").mkdir(parents=True)
    (tpu / "state").write_text("READY")
    if queued:
        assert flags["--node-id"] == tpu.name
        (tpu / "queue").write_text("WAITING_FOR_RESOURCES PROVISIONING ACTIVE")


def describe_queue(tpu):
    now, *later = (tpu / "queue").read_text().split()
    (tpu / "queue").write_text(" ".join(later or [now]))
    print(now)


def homes(tpu, flags):
    waiting = (tpu / "queue").exists() and (tpu / "queue").read_text() != "ACTIVE"
    if waiting or (tpu / "state").read_text() != "READY":
        sys.exit("ERROR: this TPU is not ready")
    wanted = flags.get("--worker", "0")
    return sorted(tpu.glob("worker *" if wanted == "all" else f"worker {wanted}"))


def ssh(tpu, flags):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    workers = len(list(tpu.glob("worker *")))
    sessions = [
        subprocess.Popen(
            ["bash", "-c", flags["--command"]],
            cwd=home,
            start_new_session=True,
            env={
                **os.environ,
                "HOME": str(home),
                "HOSTNAME": home.name,
                # On a real pod, JAX learns these from the TPU's metadata.
                "JAX_COORDINATOR_ADDRESS": address,
                "JAX_COORDINATOR_BIND_ADDRESS": address,
                "JAX_NUM_PROCESSES": str(workers),
                # The last worker is the first process: the two orders need not agree.
                "JAX_PROCESS_ID": str(workers - 1 - int(home.name.split()[1])),
            },
        )
        for home in homes(tpu, flags)
    ]
    statuses = [session.wait() for session in sessions]
    for session in sessions:  # what is still tied to the connection dies with it
        with contextlib.suppress(ProcessLookupError):
            os.killpg(session.pid, signal.SIGKILL)
    sys.exit(max(statuses))


def main(arguments):
    with (CLOUD / "calls").open("a") as calls:
        print(json.dumps(["gcloud", *arguments]), file=calls)
    assert arguments[:2] == ["compute", "tpus"]
    command = " ".join(arguments[2:4])
    flags = dict(word.partition("=")[::2] for word in arguments[4:] if word.startswith("--"))
    *sources, name = (word for word in arguments[4:] if not word.startswith("--"))
    assert set(flags) <= FLAGS[command] | EVERYWHERE, flags
    assert flags["--zone"]
    if (CLOUD / "offline").exists():
        sys.exit("ERROR: gcloud crashed (ConnectionError)")
    tpu = CLOUD / name.removesuffix(":")
    queued = command.startswith("queued")
    if command.endswith("create"):
        create(tpu, flags, queued)
    elif not tpu.exists():
        sys.exit(f"ERROR: NOT_FOUND: Resource '{name}' was not found")
    elif command.endswith("describe"):
        assert flags["--format"] == ("value(state.state)" if queued else "value(state)")
        describe_queue(tpu) if queued else print((tpu / "state").read_text())
    elif command.endswith("delete"):
        assert "--quiet" in flags
        assert queued == (tpu / "queue").exists() == ("--force" in flags)
        kill_jobs(tpu)
        shutil.rmtree(tpu)
    elif command.endswith("start"):
        (tpu / "state").write_text("READY")
    elif command.endswith("scp"):
        for home in homes(tpu, flags):
            for source in sources:
                shutil.copy(source, home)
    else:
        ssh(tpu, flags)


if __name__ == "__main__":
    main(sys.argv[1:])
