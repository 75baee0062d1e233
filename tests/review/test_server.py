"""The guard, on a real server on loopback."""

import mimetypes
import re
import shutil
from urllib.parse import urlsplit

import httpx
import pytest

import dubio
from dubio import InputError
from dubio.review.guard import MAX_REQUEST_BYTES, Access
from tests.review.folders import COLOURS, COUNT, desk_at

ANSWER = {"reviewer": "A", "answers": {"0": {"red": 1}}}


def client_of(server):
    address = urlsplit(server.url)
    return httpx.Client(base_url=f"http://{address.netloc}/{address.query.removeprefix('token=')}/", trust_env=False)


@pytest.fixture
def client(images):
    with dubio.open_review(images) as server, client_of(server) as client:
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", server.url)
        assert client.get(server.url).headers["cache-control"] == "no-store"
        yield client


def test_nothing_is_served_or_saved_without_the_token_host_and_origin(client, images):
    root = client.base_url.copy_with(path="/")
    for path in ("", "?token=", "?token=é", "session", "static/main.js", "wrong/samples/0", "docs"):
        assert client.get(root.join(path)).status_code == 403
    for headers in ({"Host": "elsewhere.invalid"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}):
        assert client.get("samples/0", headers=headers).status_code == 403
        assert client.post("answers", json=ANSWER, headers=headers).status_code == 403
    assert desk_at(images).review.votes == []
    tunnelled = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert client.post("answers", json=ANSWER, headers=tunnelled).status_code == 200


@pytest.mark.parametrize(
    ("names", "host", "passes"),
    [
        ((), "[::1]:80", True),
        ((), "192.0.2.1", False),
        ((), "localhost.elsewhere.invalid", False),
        (("scanner",), "SCANNER:80", True),
        (("scanner",), "192.0.2.1", True),
        (("scanner",), "elsewhere.invalid", False),
    ],
)
def test_a_host_must_be_one_of_the_servers_own(names, host, passes):
    scope = {"headers": [(b"host", host.encode())], "query_string": b"token=t", "path": "/"}
    assert (Access("t", names).refusal(scope) is None) == passes


def test_only_listed_samples_are_served_and_only_as_pictures(client, images):
    for path in (f"samples/{COUNT}", "samples/-1", "samples/audit.csv", "static/%2e%2e/app.py", "review.sqlite"):
        assert client.get(path).status_code in (404, 422)
    for file in images.parent.glob("*/*.png"):
        file.write_text("a secret")
    reply = client.get("samples/0")
    assert reply.status_code == 409
    assert "cannot be read as an image" in reply.text
    assert "secret" not in reply.text


def test_large_and_malformed_requests_are_refused(client, images):
    assert client.post("answers", content=bytes(MAX_REQUEST_BYTES + 1)).status_code == 413
    assert client.post("answers", content=iter([b"{}"])).status_code == 411
    for change in ({"reviewer": " "}, {"reviewer": "A" * 81}, {"answers": {"0": {"red": -1}}}, {"answers": {}}):
        assert client.post("answers", json=ANSWER | change).status_code == 422
    for body in (b'{"reviewer": "A", "answers": {"0": {"red": NaN}}}', b'{"reviewer": "\\ud800"}', b"[" * 9999):
        assert client.post("answers", content=body, headers={"Content-Type": "application/json"}).is_client_error
    assert desk_at(images).review.votes == []


def test_a_blind_review_sends_no_label_whatever_the_page_asks(images):
    with dubio.open_review(images, blind=True) as server, client_of(server) as client:
        seat = {"reviewer": "A", "blind": False}
        queue = client.post("queue", json=seat | {"count": COUNT, "groups": {"Class": "red"}, "flag": "likely wrong"})
        assert queue.json()["size"] == COUNT
        assert queue.json()["progress"]["found"] is None
        for reply in (queue, client.post("filters", json=seat), client.post("cards/0", json=seat)):
            assert not re.search("|".join([*COLOURS, "wrong", "doubt"]), reply.text)
        client.post("answers", json=ANSWER)
    assert desk_at(images).review.votes[0][1].blind


def test_one_server_holds_a_folder_and_a_port(images, made_rows, tmp_path):
    with dubio.open_review(images) as server:
        with pytest.raises(InputError, match="open in another dubio review"):
            dubio.open_review(images)
        other = shutil.copytree(made_rows, tmp_path / "other") / "audit"
        with pytest.raises(InputError, match="Cannot listen"):
            dubio.open_review(other, port=urlsplit(server.url).port)
    dubio.open_review(other).close()


def test_scripts_and_styles_keep_their_types_whatever_the_system_calls_them(images, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    with dubio.open_review(images) as server, client_of(server) as client:
        assert client.get("static/main.js").headers["content-type"].startswith("text/javascript")
        assert client.get("static/style.css").headers["content-type"].startswith("text/css")
