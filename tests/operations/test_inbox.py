from triggers.harness import on_both_databases, user

SHIELDED = """
    namespace: shop.eu
    tasks:
      - id: each
        type: ForEach
        values: [a, b]
        tasks:
          - id: guard
            type: Shield
            task: {id: charge, type: Fail, errorCode: DOWN, errorMessage: "no {{ item.value }}"}
            error: [{id: note, type: Log, message: x}]
"""


async def read(client, what, headers, **query):
    response = await client.get(f"/api/v1/inbox/{what}", headers=headers, params=query)
    assert response.status_code == 200, response.text
    return response.json()


@on_both_databases
async def test_waits_are_listed_for_those_who_may_answer(engine, client, run):
    execution = await run("""
        namespace: shop
        tasks:
          - id: all
            type: Parallel
            tasks:
              - {id: sign, type: Approval, message: "Pay?", approvers: [Olga@example.com]}
              - {id: fill, type: Wait, form: [{id: amount, type: INT}]}
              - {id: hold, type: Pause}
              - {id: listen, type: Wait, signal: go}
    """)
    olga, otto = user(engine, "olga", "operator", "shop"), user(engine, "otto", "admin")
    sign, fill, hold = (await read(client, "waits", olga))["items"]
    assert (sign["kind"], sign["message"], sign["executionId"]) == ("approval", "Pay?", execution.id)
    assert (fill["kind"], list(fill["schema"]["properties"]), hold["kind"]) == ("form", ["amount"], "pause")
    assert [each["taskId"] for each in (await read(client, "waits", otto))["items"]] == ["fill", "hold"]
    for outsider in (user(engine, "vera", "viewer"), user(engine, "omar", "admin", "sho")):
        assert (await read(client, "waits", outsider))["items"] == []
    await engine.answer(execution.id, True)
    assert [each["taskId"] for each in (await read(client, "waits", olga))["items"]] == ["fill", "hold"]


async def test_a_viewer_is_shown_only_the_approvals_that_name_them(engine, client, run):
    await run("""
        tasks:
          - id: all
            type: Parallel
            tasks:
              - {id: named, type: Approval, approvers: [vera]}
              - {id: open, type: Approval}
              - {id: hold, type: Pause}
    """)
    vera = user(engine, "vera", "viewer")
    assert [each["taskId"] for each in (await read(client, "waits", vera))["items"]] == ["named"]


async def test_a_wait_beside_running_work_is_listed_and_pages_follow(engine, client, run):
    text = "tasks: [{id: both, type: Parallel, tasks: [{id: p, type: Pause}, {id: s, type: Sleep, duration: 1h}]}]"
    ids = [(await run(text, wait=False)).id for _ in range(2)]
    otto = user(engine, "otto", "operator")
    first = await read(client, "waits", otto, limit=1)
    rest = await read(client, "waits", otto, after=first["next"])
    assert [each["executionId"] for each in first["items"] + rest["items"]] == ids
    assert (engine.get(ids[0]).state, rest["next"]) == ("RUNNING", None)


@on_both_databases
async def test_a_todo_is_completed_once_by_its_assignee_or_an_operator(engine, client, run):
    await run(
        "tasks: [{id: a, type: CreateTask, title: Call, assignee: vera}, {id: b, type: CreateTask, title: File}]"
    )
    vera, otto = user(engine, "vera", "viewer"), user(engine, "otto", "operator")
    call, file = (await read(client, "todos", vera))["items"]
    assert [(each["title"], each["mine"], each["mayComplete"]) for each in (call, file)] == [
        ("Call", True, True),
        ("File", False, False),
    ]
    omar = user(engine, "omar", "admin", "other")
    for todo, headers, status in [(file, omar, 404), (file, vera, 403), (call, vera, 204), (call, otto, 409)]:
        assert (
            await client.post(f"/api/v1/inbox/todos/{todo['id']}/complete", headers=headers)
        ).status_code == status
    assert [each["title"] for each in (await read(client, "todos", otto))["items"]] == ["File"]
    assert engine.store.database.rows("SELECT actor, action, detail FROM audit") == [
        ("vera", "todo.complete", "Call")
    ]


@on_both_databases
async def test_notifications_are_grouped_and_each_person_reads_their_own(engine, client, run):
    older, newer = await run(SHIELDED), await run(SHIELDED)
    vera, otto = user(engine, "vera", "viewer", "shop"), user(engine, "otto", "operator")
    page = await read(client, "notifications", vera, limit=1)
    (group,) = page["items"]
    assert (group["executionId"], group["total"], page["unread"]) == (newer.id, 2, 2)
    assert [each["text"] for each in group["notifications"]] == ["DOWN: no b", "DOWN: no a"]
    following = await read(client, "notifications", vera, before=page["next"])
    assert [each["executionId"] for each in following["items"]] == [older.id]

    path = "/api/v1/inbox/notifications/read"
    await client.post(
        path, headers=vera, json={"executionId": newer.id, "through": group["notifications"][1]["id"]}
    )
    groups = (await read(client, "notifications", vera))["items"]
    assert [[each["read"] for each in group["notifications"]] for group in groups] == [
        [False, True],
        [False, False],
    ]
    await client.post(path, headers=vera, json={})
    assert await read(client, "notifications", vera, unread=True) == {"items": [], "next": None, "unread": 0}
    assert (await read(client, "notifications", otto))["unread"] == 2
    assert (await read(client, "notifications", user(engine, "omar", "admin", "other")))["items"] == []
