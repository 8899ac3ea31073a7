"""Running a plan in one process, and skipping the steps whose results still hold."""

import json
from collections.abc import Callable
from pathlib import Path

from prstool import __version__
from prstool.core.progress import log
from prstool.io.genotypes.formats import files_behind
from prstool.io.paths import fingerprint
from prstool.pipeline.steps import Step


def run_plan(steps: list[Step], folder: Path, execute: Callable[[list[str]], int]) -> int:
    """Run each step through `execute`, and return the first exit code that is not 0.

    A finished step leaves a receipt in `folder`: its command, and fingerprints of what it read and wrote. It is skipped
    while all of that is unchanged, so a receipt that is missing, cut short or outdated only costs a rerun.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for number, step in enumerate(steps, start=1):
        receipt, inputs = folder / f"{step.name}.done", _fingerprints(step.inputs)
        title = f"[{number}/{len(steps)}] {step.name}"
        if receipt.is_file() and receipt.read_bytes() == _receipt(step, inputs):
            log.info(f"{title}: up to date")
            continue
        log.info(title)
        if code := execute(step.argv if step is steps[-1] else [*step.argv, "--quiet"]):
            return code
        _remove_outdated(receipt, step)
        receipt.write_bytes(_receipt(step, inputs))
    return 0


def _remove_outdated(receipt: Path, step: Step) -> None:
    """Remove the files in a step's receipt that are not among its outputs, such as a dropped method's weights."""
    try:
        written = json.loads(receipt.read_bytes())["outputs"]
    except (OSError, ValueError):
        return
    for name, digest in written.items():
        path = Path(name)
        is_ours = path.is_file() and path.resolve().parent == step.outputs[0].resolve().parent
        if is_ours and not any(map(path.samefile, step.outputs)) and fingerprint([path]) == digest:
            path.unlink()
            log.info(f"Removed {path}, which was of an earlier config")


def _receipt(step: Step, inputs: dict[str, str]) -> bytes:
    record = {"version": __version__, "command": step.shell, "inputs": inputs, "outputs": _fingerprints(step.outputs)}
    return json.dumps(record, indent=1).encode()


def _fingerprints(paths: list[Path]) -> dict[str, str]:
    return {str(path): fingerprint(files_behind(path)) for path in paths}
