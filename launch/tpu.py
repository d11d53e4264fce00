"""Start training on a Cloud TPU VM or pod. This script needs only Python and gcloud.

    python launch/tpu.py my-tpu --zone us-east5-b --wheel dist/w2vjax-0.1.0-py3-none-any.whl \\
        --create v5litepod-16 --dry-run -- /mnt/shared/corpus --out /mnt/shared/run

The script returns once training has started, and prints the commands that show the log and stop
the job. Every host of a pod must mount the run directory: pass the mount command as --setup. After
a preemption, delete the TPU and rerun the command to resume.
"""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

GCLOUD = ["gcloud", "compute", "tpus", "tpu-vm"]
# From https://cloud.google.com/tpu/docs/runtimes, by the prefix of the accelerator type.
RUNTIME_VERSIONS = {
    "v2": "tpu-ubuntu2204-base",
    "v3": "tpu-ubuntu2204-base",
    "v4": "tpu-ubuntu2204-base",
    "v5litepod": "v2-alpha-tpuv5-lite",
    "v5p": "v2-alpha-tpuv5",
    "v6e": "v2-alpha-tpuv6e",
}
# In each host's home directory.
LOCK_FILE, LOG_FILE, PID_FILE = "w2vjax.lock", "w2vjax.log", "w2vjax.pid"
EXIT_IF_RUNNING = f"{{ echo 'a job is already running on this host: see {LOG_FILE}' >&2; exit 1; }}"


def build_install_script(wheel_name: str, setup_commands: list[str]) -> str:
    """Return the shell script that installs the wheel and runs `setup_commands` on an idle host."""
    # The Python of the TPU images is too old, so uv installs another.
    commands = [
        "python3 -m pip install --quiet --user uv",
        "python3 -m uv venv --allow-existing --python 3.14 w2vjax-env",
        f"python3 -m uv pip install --python w2vjax-env {shlex.quote(f'./{wheel_name}[tpu]')}",
        *setup_commands,
    ]
    return f"flock --nonblock {LOCK_FILE} true || {EXIT_IF_RUNNING}; {' && '.join(commands)}"


def build_start_script(train_arguments: list[str]) -> str:
    """Return the shell script that starts training in the background, unless it is running.

    gcloud reruns the script if the SSH connection fails. The job therefore has its own session,
    and inherits a lock, which the system releases when the job exits.
    """
    command = shlex.join(["w2vjax-env/bin/w2vjax", "train", *train_arguments])
    return (
        f"exec 9>{LOCK_FILE}; flock --nonblock 9 || {EXIT_IF_RUNNING}; trap '' HUP; "
        f"setsid {command} </dev/null >>{LOG_FILE} 2>&1 & echo $! >{PID_FILE}"
    )


def build_ssh_command(options: argparse.Namespace, script: str, worker: str = "all") -> list[str]:
    """Return the gcloud command that runs `script` on `worker`."""
    flags = [f"--zone={options.zone}", f"--worker={worker}", f"--command={script}"]
    return [*GCLOUD, "ssh", options.name, *flags]


def build_commands(options: argparse.Namespace, train_arguments: list[str]) -> list[list[str]]:
    """Return the gcloud commands that create the TPU, copy and install the wheel, and train."""
    zone = f"--zone={options.zone}"
    create = [*GCLOUD, "create", options.name, zone, f"--accelerator-type={options.create}"]
    create += [f"--version={options.version}", *["--spot"] * options.spot]
    coordinator = [] if options.one_host else ["--coordinator", "auto"]
    return [
        *([create] if options.create else []),
        [*GCLOUD, "scp", str(options.wheel), f"{options.name}:", zone, "--worker=all"],
        build_ssh_command(options, build_install_script(options.wheel.name, options.setup)),
        build_ssh_command(options, build_start_script([*train_arguments, *coordinator])),
    ]


def parse_arguments(arguments: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """Return this script's options, and the arguments after `--`, which are `train`'s."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("name", help="the TPU's name")
    parser.add_argument("--zone", required=True)
    parser.add_argument("--wheel", required=True, type=Path, help="from pip wheel --no-deps .")
    parser.add_argument("--create", metavar="TYPE", help="first create a TPU of this type")
    parser.add_argument("--version", help="its software version; by default, the one for TYPE")
    parser.add_argument("--spot", action="store_true", help="create it as a Spot VM")
    parser.add_argument("--one-host", action="store_true", help="not a pod: RUN may be gs://...")
    parser.add_argument("--setup", action="append", default=[], help="a command for every host")
    parser.add_argument("--dry-run", action="store_true", help="only print the commands")
    separator = arguments.index("--") if "--" in arguments else len(arguments)
    options, train_arguments = parser.parse_args(arguments[:separator]), arguments[separator + 1 :]
    if not train_arguments:
        parser.error("pass train's arguments after --")
    if options.create and not options.version:
        options.version = RUNTIME_VERSIONS.get(options.create.partition("-")[0])
        if not options.version:
            parser.error(f"no software version is known for {options.create}: pass --version")
    return options, train_arguments


def main(arguments: list[str]) -> int:
    """Print and run each command until one fails, and return the last exit status."""
    options, train_arguments = parse_arguments(arguments)
    for command in build_commands(options, train_arguments):
        print(shlex.join(command), flush=True)
        if not options.dry_run and (status := subprocess.call(command)):
            return status
    show_log = build_ssh_command(options, f"tail -f {LOG_FILE}", worker="0")
    stop = build_ssh_command(options, f"flock --nonblock {LOCK_FILE} true || kill $(<{PID_FILE})")
    print(f"To follow the log: {shlex.join(show_log)}", file=sys.stderr)
    print(f"To save a checkpoint and stop: {shlex.join(stop)}", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
