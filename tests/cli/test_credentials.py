from support.service import Reply


def test_secrets(cli, service):
    flow = cli.write(
        """tasks: [{id: a, type: Http, uri: $URL/a, headers: {X-Code: "{{ secret('KEY') }}"}}]"""
    )
    assert "s3cret" not in cli("secret", "set", "KEY", stdin="\ufeffs3cret value\r\n").stdout
    assert "s3cret" not in cli("run", flow, "--json").stdout
    assert service.calls("/a")[0].headers["X-Code"] == "s3cret value"
    assert "is empty" in cli.refusal("secret", "set", "OTHER")
    assert cli("secret", "list").stdout == "KEY\n"
    cli("secret", "delete", "KEY")
    assert "no secret 'KEY'" in cli.refusal("secret", "delete", "KEY")


def test_connections(cli, service):
    service.script("/", Reply(401), Reply())
    assert "`token`" in cli.refusal("connection", "add", "crm", "bearer")
    cli("connection", "add", "crm", "bearer", f"url={service.url}", "--ask", "token", stdin="t0ken-value\n")
    failing = cli("connection", "test", "crm", exits=1).stdout
    assert "FAILING" in failing and "401" in failing and "t0ken" not in failing
    assert service.calls("/")[0].headers["Authorization"] == "Bearer t0ken-value"
    assert cli.json("connection", "disable", "crm")["state"] == "DISABLED"
    assert cli.json("connection", "enable", "crm")["state"] == "FAILING"
    assert cli.json("connection", "reconnect", "crm")["state"] == "READY"
    cli("connection", "delete", "crm")
    assert cli.json("connection", "list") == []
