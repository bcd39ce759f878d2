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
        late = []
        for _ in range(3):
            late.append(asyncio.ensure_future(look_up(newest, "a")))
            await asyncio.sleep(0.01)
        may_finish.set()
        return [*await together, *await asyncio.gather(*late)]

    assert asyncio.run(requests()) == [1, 1, 2, 2, 2]


def test_a_lookup_that_fails_or_is_abandoned_spares_the_next():
    started, may_finish = threading.Event(), threading.Event()

    def newest():
        if started.is_set():
            return "found"
        started.set()
        may_finish.wait(60)
        raise LookupError

    async def requests():
        look_up = Lookups()
        failing = asyncio.ensure_future(look_up(newest))
        await asyncio.to_thread(started.wait, 60)
        leaving, staying = (asyncio.ensure_future(look_up(newest)) for _ in range(2))
        await asyncio.sleep(0.01)
        leaving.cancel()
        may_finish.set()
        return await asyncio.gather(failing, staying, return_exceptions=True)

    failure, answer = asyncio.run(requests())
    assert (type(failure), answer) == (LookupError, "found")
