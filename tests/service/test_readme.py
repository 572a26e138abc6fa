import csv
import re
import subprocess

from tests.harness import ROOT


def test_the_first_screen_goes_from_clone_to_projection(start_service):
    serve, commands = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[:2]
    service = start_service(command=[ROOT / serve.strip()])
    script = commands.replace("localhost:8000", service.url)
    run = subprocess.run(
        ["sh", "-ec", script], cwd=ROOT, capture_output=True, text=True, check=True
    )
    header, *rows = csv.reader(run.stdout.splitlines()[-179:])
    assert header == ["component_1", "component_2", "label", "row"]
    assert {row[2] for row in rows} == {"cultivar 1", "cultivar 2", "cultivar 3"}
