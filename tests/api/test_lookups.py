import asyncio
import threading

from denshare.api.lookups import Lookups


def test_requests_share_a_lookup_only_if_it_starts_after_they_arrive():
    started, may_finish, calls = threading.Event(), threading.Event(), []

    def newest(name):
        calls.append(name)
        version = len(calls)
        started.set()
        may_finish.wait(60)
        return version

    async def requests():
        look_up = Lookups()
        together = asyncio.gather(look_up(newest, "a"), look_up(newest, "a"))
        await asyncio.to_thread(started.wait, 60)
        late = asyncio.ensure_future(look_up(newest, "a"))
        await asyncio.sleep(0)
        may_finish.set()
        return [*await together, await late]

    assert asyncio.run(requests()) == [1, 1, 2]
