"""A real server on loopback, in a thread with a loop of its own."""

import asyncio
import threading
from concurrent.futures import Future
from contextlib import closing

import httpx

from stanchion.server.accounts import hash_password
from stanchion.server.administration import Administration
from stanchion.server.serving import serving
from stanchion.settings import Settings
from stanchion.store import Store
from stanchion.store.people import Grant

PASSWORD = "a long enough password"


class Server:
    """`with Server() as server`, then `server.api.get("/flows")` as an admin. Settings come from the
    environment, as the tests' `own_settings` leaves it, and from the keywords."""

    def __init__(self, flows_folder=None, **settings):
        self.settings = Settings.from_environment(**{"shutdown_grace": 0.5, **settings})
        self._flows_folder = flows_folder
        self._clients = []

    def __enter__(self):
        started = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(started)), daemon=True)
        self._thread.start()
        self.engine, self.port, self.sign_in_link = started.result(30)
        self.url = f"http://127.0.0.1:{self.port}"
        self.admin_token = self.token("admin")
        self.api = self.client(self.admin_token)
        return self

    async def _serve(self, started):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        try:
            async with serving(self.settings, port=0, flows_folder=self._flows_folder) as server:
                started.set_result(server)
                await self._stop.wait()
        except BaseException as error:
            if started.done():
                raise
            started.set_exception(error)

    def __exit__(self, *_):
        self.stop()
        for client in self._clients:
            client.close()

    def stop(self):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stop.set)
            self._thread.join()

    def call(self, function):
        """Gives `function(engine)`, called on the server's loop, and awaited if it can be."""

        async def call():
            result = function(self.engine)
            return await result if asyncio.iscoroutine(result) else result

        return asyncio.run_coroutine_threadsafe(call(), self._loop).result(60)

    def _administer(self, change):
        with closing(Store(self.settings)) as store:
            return change(Administration(store.database, self.settings, "test"))

    def token(self, role, namespace="", user=None):
        return self._administer(lambda it: it.create_token(role, Grant(role, namespace), user, None)[1])

    def add_user(self, name, role, namespace="", email=None, password=None):
        """Gives a client that acts as the user."""
        self._administer(lambda it: it.add_user(name, email, [Grant(role, namespace)]))
        if password:
            self._administer(lambda it: it.people.set_password(name, hash_password(password)))
        return self.client(self.token(role, user=name))

    def link(self, name):
        """Opening it in a browser signs the user in."""
        return f"{self.url}/sign-in#{self._administer(lambda it: it.link(name)).partition('#')[2]}"

    def client(self, token=None):
        """Its paths start after /api/v1; give a whole URL for any other."""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._clients.append(
            httpx.Client(
                base_url=f"{self.url}/api/v1", headers=headers, timeout=30, trust_env=False, verify=False
            )
        )
        return self._clients[-1]

    def save(self, text):
        return ok(self.api.post("/flows", content=text))

    def run(self, text, inputs=None):
        """Saves and runs a flow, and gives the execution's document once it is at rest."""
        flow = self.save(text)
        return ok(self.api.post(f"/executions/{flow['namespace']}/{flow['id']}?wait=true", json=inputs))


def ok(response):
    assert response.is_success, f"{response.status_code} {response.text}"
    return response.json() if response.content else None
