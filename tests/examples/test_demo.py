import stanchion
from stanchion.demo import CRASH_FLOW, PROVISION_FLOW, provisioning_service
from stanchion.demo.provisioning import UNSERVED_DEVICE

from support.cli import Cli, offered
from support.flows import states


def test_the_demo_leaves_a_task_to_skip(tmp_path):
    with Cli(tmp_path) as cli:
        text = cli("demo").stdout
        handled, failed = cli.json("list")
        runs = {run["taskId"]: run for run in cli.json("show", handled["id"])["taskRuns"]}
        first, second, third = runs["activate"]["attempts"]
        assert (first["rawError"]["code"], first["error"]["code"]) == ("HTTP_500", "DEVICE_NOT_READY")
        assert (second["decision"], third["state"]) == ("retry", "SUCCESS")
        assert (runs["test_line"]["error"]["code"], runs["book_engineer"]["state"]) == ("TIMEOUT", "SUCCESS")
        assert (handled["state"], failed["state"]) == ("SUCCESS", "FAILED")

        skipped = cli.json(*offered(text, "skip")[0])
        assert (skipped["id"], skipped["outputs"]) == (failed["id"], {"accountId": "ACC-42"})
        assert offered(text, "run")[0][1] == str(CRASH_FLOW)


def test_the_flow_to_crash(tmp_path):
    with Cli(tmp_path) as cli:
        process = cli.start("run", str(CRASH_FLOW))
        while "Booking the parcel" not in (line := process.stdout.readline()):
            assert line
        process.kill()
        process.wait()
        text = cli("recover").stdout
        assert "SUCCESS ask_carrier" in text and "✓ SUCCESS" in text
        assert "Charged" not in text and "Booking" not in text


async def test_a_device_with_no_port_goes_on_the_waiting_list(engine):
    with provisioning_service() as url:
        execution = await engine.run(stanchion.load(PROVISION_FLOW), {"base": url, "device": UNSERVED_DEVICE})
    assert states(execution) == {"steps": "SUCCESS", "activate": "FAILED", "waiting_list": "SUCCESS"}
