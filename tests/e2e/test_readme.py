"""The README's examples, run as they stand."""

import json
import os
import re
import subprocess

from support.common import BINARY, ROOT
from support.envelopes import SAMPLES


def test_the_examples_put_plans_on_a_topic_and_repair_a_dead_letter(new_gateway, tmp_path):
    home = tmp_path / "home"
    gateway = new_gateway(config_dir=home / ".config" / "forebay", data_dir=home / ".local" / "share" / "forebay")
    gateway.start()
    sending, repairing = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)

    def run(example, **variables):
        script = example.replace("build/forebay", str(BINARY))
        inherited = {
            name: value for name, value in os.environ.items() if name == "PATH" or name.endswith("SAN_OPTIONS")
        }
        variables = {"HOME": home, **inherited, **variables}
        done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=ROOT, env=variables, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    assert json.loads(run(sending).splitlines()[-1])["raw_explain_output"][0]["Plan"]["Relation Name"] == "my_table"
    assert len(gateway.values()) == len(SAMPLES) + 1
    assert "needs plan_version v2" in run(repairing, FOREBAY_URL=gateway.url)
    assert gateway.dead_letters(state="replayed")["total"] == 1
    assert len(gateway.values()) == len(SAMPLES) + 2
