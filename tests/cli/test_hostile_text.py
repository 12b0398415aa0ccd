import json
import re

from tests.builders import log
from tests.web.hostile import ODD, UNPRINTABLE, records

CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]|^Evil", re.MULTILINE)


def test_recorded_text_cannot_restyle_a_terminal_or_pose_as_output(command):
    odd = UNPRINTABLE + ODD
    lines = log([*records(odd), {"started_at": odd, "response": {"content": odd}}])
    name = command.write("\x1b]0;title\x07\nEvil.jsonl", lines.decode())
    runs = [command("check", name), command("import", name), command("report", "--json")]
    conversation = json.loads(runs[-1].stdout)["conversations"][0]["id"]
    runs += [command("trace", "checkout"), command("resume", conversation, "--message", "Go on", "--restore", "all")]
    runs += [command("export"), *(command("costs", "--by", by) for by in ("conversation", "model", "tag"))]
    assert [(run.args, found) for run in runs if (found := CONTROLS.findall(run.stdout + run.stderr))] == []
    assert "<blink>" in runs[0].stdout
