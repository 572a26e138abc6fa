"""What is printed and written once a job has ended."""

import argparse
from typing import Literal

import orjson

from fisherlens.cli.flags import format_of, output_file, output_table
from fisherlens.cli.following import criterion, state_of
from fisherlens.cli.terminal import harmless, print_json
from fisherlens.client import Client, Job, Status
from fisherlens.core.result import Result

_FILES: dict[Literal["W", "projection", "model", "report"], str] = {
    "W": "W, with a row for each feature: .csv, .json or .npy",
    "projection": "the projected rows: .csv, .json or .npy",
    "model": "the model, which fisherlens.load opens: .npz",
    "report": "the report, as one page that needs no service: .html",
}


def add_file_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("files to write")
    for name, content in _FILES.items():
        kind = output_table if name in ("W", "projection") else output_file
        group.add_argument(f"--{name}", type=kind, metavar="FILE", help=content)


def wants_files(arguments: argparse.Namespace) -> bool:
    return any(getattr(arguments, name) for name in _FILES)


def deliver(client: Client, job: Job, arguments: argparse.Namespace) -> None:
    for name in _FILES:
        if path := getattr(arguments, name):
            path.write_bytes(client.download(job, name, format_of(path)))
    succeeded = job.status is Status.SUCCEEDED
    report = client.report_url(job)
    if arguments.json:
        result = orjson.Fragment(client.download(job, "result")) if succeeded else None
        print_json(job.model_dump(mode="json") | {"report": report, "result": result})
        return
    lines = [("job", job.id), ("table", job.name or "-")]
    if succeeded:
        lines += _findings(client.result(job))
    else:
        lines += [("method", job.method), ("status", state_of(job))]
    lines += [("error", job.error.detail)] if job.error else []
    lines += [("warning", warning) for warning in job.warnings]
    lines += [("wrote", str(path)) for name in _FILES if (path := getattr(arguments, name))]
    for title, text in (*lines, ("report", report)):
        print(f"{title:<16}{harmless(text)}")


def _findings(result: Result) -> list[tuple[str, str]]:
    ending = f"{result.stop_reason} at iteration {result.iterations}"
    lines = [
        ("method", f"{result.method}, {len(result.classes)} classes, k = {result.n_components}"),
        ("criterion", f"{criterion(result.J, result.log_J)}, {ending}"),
        ("held-out error", _held_out(result)),
        ("top features", ", ".join(each.feature for each in result.feature_ranking[:5])),
    ]
    lines[1:1] = [("chosen", each.method) for each in result.candidates or () if each.chosen]
    if result.changed_share is not None:
        lines.append(("changed", f"{result.changed_share:.1%} of the source's predictions"))
    return lines


def _held_out(result: Result) -> str:
    if found := result.validation:
        text = f"{found.error:.1%} on {found.n_samples:,} rows (guessing: {found.chance_error:.1%})"
        if given := found.at_priors:
            text += f"; at the priors {given.error:.1%} (guessing: {given.chance_error:.1%})"
        return text
    if scene := result.held_out:
        return f"{scene.after.error:.1%} in {scene.folds} folds (source: {scene.before.error:.1%})"
    if result.proportions is not None:
        return "unknown until some rows of the scene are labelled"
    return "none: no rows were held out"
