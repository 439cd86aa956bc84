"""Answers that are worked out once, however many ask."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

# An answer is kept for ten times as long as it took, within these seconds.
_KEPT_FOR, _SHORTEST, _LONGEST = 10, 1, 30


class Shared:
    def __init__(self) -> None:
        self._answers: dict[Hashable, asyncio.Task[Any]] = {}
        self._expiry: dict[Hashable, float] = {}

    async def get(self, question: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        for old in [key for key, at in self._expiry.items() if at <= time.monotonic()]:
            del self._answers[old], self._expiry[old]
        if question not in self._answers:
            self._expiry[question] = math.inf
            self._answers[question] = asyncio.create_task(self._answer(question, work))
        # One reader who leaves must not cancel it for the others.
        answer: T = await asyncio.shield(self._answers[question])
        return answer

    async def _answer(self, question: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        began = time.monotonic()
        try:
            return await work()
        finally:
            now = time.monotonic()
            self._expiry[question] = now + min(max(_KEPT_FOR * (now - began), _SHORTEST), _LONGEST)
