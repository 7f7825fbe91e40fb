import pytest
from operations.test_inbox import SHIELDED
from triggers.harness import on_both_databases, user

from stanchion.errors import Refusal
from stanchion.server.mail import GATHERING, Mailer, mail_account
from stanchion.settings import Settings
from stanchion.store.people import People

from support.smtp import PASSWORD, USERNAME, MailServer


@pytest.fixture
def smtp():
    with MailServer() as server:
        yield server


@pytest.fixture
async def engine(smtp, open_engine, monkeypatch):
    monkeypatch.setenv("STANCHION_SMTP_URL", f"smtp://{USERNAME}:{PASSWORD}@127.0.0.1:{smtp.port}")
    engine = await open_engine()
    user(engine, "vera", "viewer", "shop")
    user(engine, "otto", "operator")
    user(engine, "omar", "admin", "other")
    return engine


def addressees(smtp):
    return sorted(address.partition("@")[0] for each in smtp.deliveries for address in each.recipients)


@on_both_databases
async def test_everyone_with_access_gets_one_message_for_an_execution(engine, open_engine, run, smtp):
    execution = await run(SHIELDED)
    await engine.close()
    mailer = Mailer((await open_engine()).driver)
    await mailer.tick()
    await mailer.tick()
    assert addressees(smtp) == ["otto", "vera"]
    message = smtp.deliveries[0].message
    assert (message["Subject"], smtp.deliveries[0].logged_in) == ("A step failed: shop.eu.main", True)
    for text in ("DOWN: no a", "DOWN: no b", f"http://localhost:8080/executions/{execution.id}"):
        assert text in message.get_content()


@pytest.mark.parametrize(
    ("task", "told"),
    [
        ("type: Approval, message: Pay, approvers: [otto, stranger@example.com]", ["otto"]),
        ("type: Approval", ["otto", "vera"]),
        ("type: CreateTask, title: Call, assignee: VERA@example.com", ["vera"]),
        ("type: CreateTask, title: Call, assignee: omar", ["otto", "vera"]),
    ],
)
async def test_who_is_told_of_approvals_and_todos(engine, run, smtp, task, told):
    await run(f"namespace: shop\ntasks: [{{id: a, {task}}}]")
    await Mailer(engine.driver).tick()
    assert addressees(smtp) == told


async def test_a_running_executions_notices_are_gathered_and_hide_secrets(engine, run, smtp, clock):
    engine.store.secrets.put("PIN", "walrus-7731")
    todo = """{id: a, type: CreateTask, title: "Zoë\\r\\nBcc: x@example.com {{ secret('PIN') }}"}"""
    await run(f"id: café\ntasks: [{todo}, {{id: b, type: Sleep, duration: 50s}}]", wait=False)
    mailer = Mailer(engine.driver)
    await mailer.tick()
    assert smtp.deliveries == []
    clock.advance(GATHERING)
    await mailer.tick()
    ((_, recipients, message, _),) = (vars(each).values() for each in smtp.deliveries)
    assert (recipients, message["Subject"], message["Bcc"]) == (
        ["otto@example.com"],
        "To do: default.café",
        None,
    )
    assert "Zoë" in message.get_content() and "com ******" in message.get_content()


@on_both_databases
async def test_a_passing_refusal_is_retried_and_a_final_one_is_not(engine, run, smtp, clock, caplog):
    smtp.refusals = {"otto@example.com": ["451 Later"], "vera@example.com": ["550 No such user"]}
    await run(SHIELDED)
    mailer = Mailer(engine.driver)
    await mailer.tick()
    await mailer.tick()
    assert smtp.deliveries == []
    clock.advance(5)
    await mailer.tick()
    assert addressees(smtp) == ["otto"]
    assert "vera@example.com is given up" in caplog.text
    assert engine.store.database.rows("SELECT * FROM outbox") == []


async def test_an_address_that_cannot_be_used_holds_up_no_other(engine, run, smtp, caplog):
    people = People(engine.store.database)
    people.set_email("otto", "otto@bücher.example")
    people.set_email("vera", "véra@example.com")
    await run(SHIELDED)
    await Mailer(engine.driver).tick()
    assert [each.recipients for each in smtp.deliveries] == [["otto@xn--bcher-kva.example"]]
    assert "véra@example.com is given up" in caplog.text


async def test_one_who_lost_access_meanwhile_is_not_told(engine, run, smtp, clock):
    smtp.refusals = {"vera@example.com": ["451 Later"]}
    await run(SHIELDED)
    mailer = Mailer(engine.driver)
    await mailer.tick()
    People(engine.store.database).set_disabled("vera", True)
    clock.advance(5)
    await mailer.tick()
    assert addressees(smtp) == ["otto"]


async def test_setting_up_mail_does_not_send_the_past(engine, open_engine, run, smtp):
    await run(SHIELDED)
    await Mailer((await open_engine(smtp_url="")).driver).tick()
    await Mailer(engine.driver).tick()
    assert smtp.deliveries == []


def test_the_account_comes_from_a_url_whose_password_is_never_quoted():
    account = mail_account(Settings(smtp_url="smtp+starttls://a%40b:p%2Fq@localhost"))
    assert (account.username, account.password, account.target()) == ("a@b", "p/q", "localhost:587")
    for url in (
        "http://a:hunter2@localhost",
        "smtp://a:hunter2@localhost:port",
        "smtp://a:hunter2@localhost?tls=1",
    ):
        with pytest.raises(Refusal, match="STANCHION_SMTP_URL") as refusal:
            mail_account(Settings(smtp_url=url))
        assert "hunter2" not in str(refusal.value)
