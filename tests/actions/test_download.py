import pytest

from support.service import Reply

CONTENT = bytes(range(256)) * 5000


@pytest.fixture
def download(service):
    return lambda **keys: {"type": "Download", "uri": service.url + "/files/data.bin", **keys}


async def test_the_body_is_stored_byte_for_byte(bench, service, download):
    service.script("/files/data.bin", Reply(body=CONTENT))
    outputs = (await bench.run(download())).outputs
    assert b"".join(bench.files.get(outputs["uri"])) == CONTENT
    assert (outputs["length"], outputs["code"]) == (len(CONTENT), 200)


@pytest.mark.parametrize(
    ("keys", "offered", "name"),
    [
        ({}, "inline", "data.bin"),
        ({}, 'attachment; filename="../../up.csv"', "up.csv"),
        ({}, 'attachment; filename=".."', "download"),
        ({"saveAs": "mine.csv"}, "attachment; filename=theirs.csv", "mine.csv"),
    ],
)
async def test_the_file_is_named_without_a_folder(bench, service, download, keys, offered, name):
    service.script("/files/data.bin", Reply(body="x", headers={"Content-Disposition": offered}))
    assert (await bench.run(download(**keys))).outputs["uri"].endswith(f"/{name}")


@pytest.mark.parametrize(
    ("reply", "keys", "code"),
    [
        (Reply(body=""), {}, "EMPTY_RESPONSE"),
        (Reply(body=""), {"failOnEmptyResponse": False}, None),
        (Reply(body="12345"), {"maxResponseSize": 4}, "RESPONSE_TOO_LARGE"),
        (Reply(body="half", headers={"Content-Length": 9, "Connection": "close"}), {}, "NETWORK_DROPPED"),
    ],
)
async def test_a_doubtful_file_fails(bench, service, download, reply, keys, code):
    service.script("/files/data.bin", reply)
    assert (await bench.run(download(**keys))).code == code


async def test_an_error_page_is_a_failure_and_not_a_file(bench, service, download):
    service.script("/files/data.bin", Reply(404, json={"reason": "gone"}))
    error = (await bench.run(download())).error
    assert (error.code, error.payload["response"]["body"]) == ("HTTP_404", {"reason": "gone"})
