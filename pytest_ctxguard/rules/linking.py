"""Works out which earlier exchange a request follows. Nothing on the wire says so."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from ..wire.blocks import CALLS, THINKING, identity, is_summary, seal
from ..wire.exchange import JSON
from ..wire.history import START, Fold, Place, Prefix, advance
from .evidence import prose, words_of
from .quoting import DISTINCTIVE, find_summarised
from .side_calls import is_side_call, opening_of, reads_as_summary
from .step import Replay, Step, same_agent

_CANDIDATES = 8


def _advance(place: Place, node: Prefix) -> Place:
    message = node.message
    for block, key in zip(message.blocks, message.keys, strict=True):
        place = advance(place, message.role, block, key)
    return place


def mark_of(block: JSON) -> Hashable | None:
    """What only this block of a reply has."""
    kind = block["type"]
    if kind in CALLS:
        return ("call", block["id"])
    if kind in THINKING:
        return ("thinking", seal(block))
    return ("summary", block["content"]) if is_summary(block) else None


def _prompt_key(node: Prefix) -> int | None:
    keys = node.message.keys
    return keys[-1] if keys else None


class Linker:
    def __init__(self) -> None:
        self.place_of: Fold[Place] = Fold(START, _advance)
        self._replies: defaultdict[Hashable, list[Step]] = defaultdict(list)
        self._unanswered: dict[Hashable, Step] = {}
        self._recent: list[Step] = []
        self._last_aside: int | None = None
        self.reissued_ids: set[str] = set()

    def remember(self, step: Step) -> None:
        """Index a finished exchange by all that could identify it in a later request."""
        prompt = _prompt_key(step.request.tip)
        if step.stop_reason is None:
            self._unanswered[step.place] = self._unanswered[prompt] = step
        elif step.stop_reason == "compaction" and not step.setup.asks_for_summary:
            self._unanswered[prompt] = step
        if step.reply is None:
            return
        replies = self._replies
        replies[step.place].append(step)
        for block in step.reply.blocks:
            if mark := mark_of(block):
                if mark in replies and block["type"] == "tool_use":
                    self.reissued_ids.add(block["id"])
                replies[mark].append(step)
        if text := prose(step.reply.blocks).strip():
            replies[step.place, text].append(step)
            replies[prompt, text].append(step)
            if len(text) >= DISTINCTIVE:
                replies[text].append(step)
            elif any(map(is_summary, step.reply.blocks)):
                replies[None, text].append(step)  # A history may be cut to start at this reply.
        self._recent.append(step)
        if step.is_side_call:
            self._last_aside = step.index

    def author_of(self, block: JSON) -> Step | None:
        """The exchange whose reply held this call, thinking or compaction block."""
        found = self._replies.get(mark_of(block))
        return found[-1] if found else None

    def replies_at(self, node: Prefix) -> list[Step]:
        """The latest exchanges that were answered after exactly these messages."""
        return self._replies.get(self.place_of(node), [])[-_CANDIDATES:]

    def link(self, step: Step) -> None:
        step.place = self.place_of(step.request.tip)
        if self._recent:
            step.replay = self._find_replay(step)
        parent = step.replay.source if step.replay else None
        if step.outline.summary and (author := self.author_of(step.outline.summary[2])):
            # Turns kept behind a summary are older than it.
            if parent is None or parent.index < author.index:
                parent = author
        if self._unanswered and (failed := self._find_failed(step)):
            parent = failed if parent is None or failed.parent is parent else parent
        only_quotes = False
        if parent is None and self._recent and step.request.messages:
            parent = find_summarised(step, self._recent, self._last_aside)
            only_quotes = parent is not None and not parent.is_side_call
            only_quotes = only_quotes and not reads_as_summary(
                opening_of(step.request.tip), step.setup
            )
        step.parent = parent
        step.conversation = parent.conversation if parent else step.index
        step.is_side_call = parent is not None and (only_quotes or is_side_call(step, parent))
        if parent and not step.is_side_call and not step.setup.counts_only:
            parent.is_continued = True

    def _find_replay(self, step: Step) -> Replay | None:
        outline, node = step.outline, step.request.tip
        is_latest = True
        for turn in range(len(outline.turns) - 1, -1, -1):
            start, role = outline.turns[turn], outline.role(turn)
            if role == "assistant":
                blocks = [block for message in node.messages(start) for block in message.blocks]
                if replay := self._identify(step, turn, blocks, node.first(start), is_latest):
                    return replay
                is_latest = False
            elif is_latest and (replay := self._left_out(step, turn, node)):
                return replay
            node = node.first(start)
        return None

    def _identify(
        self, step: Step, turn: int, blocks: list[JSON], before: Prefix, is_latest: bool
    ) -> Replay | None:
        place = self.place_of(before)
        by_content = True
        marked = self._first_hit(filter(None, map(mark_of, reversed(blocks))))
        worded = self._first_hit(_text_keys(blocks, place, before))
        # Marks outrank words, but a resumed turn holds several replies, and the last is wanted.
        resumed = [s for s in worded if s.parent in marked and s.request.tip.length > before.length]
        found = resumed or [s for s in marked if s in worded] or marked or worded
        if not found:
            found = [s for s in self.replies_at(before) if _resembles(blocks, s)]
        if not found and is_latest:
            found = [
                s
                for s in self._recent[-_CANDIDATES:]
                if _had_prompt_edited(s, step, blocks, before)
            ]
        if not found and is_latest:
            by_content = False
            found = [s for s in self._replies_before(before) if _awaits(s, step)]
        if not found:
            return None
        source = found[0]
        if len(found) > 1:
            keys = list(map(identity, blocks))

            def fit(s: Step) -> tuple[int, ...]:
                is_whole = s.reply is not None and s.reply.keys == keys
                return s.place == place, is_whole, not s.is_continued, same_agent(s, step), s.index

            source = max(found, key=fit)
        return Replay(source, turn, before.length, blocks, by_content, source.place == place)

    def _first_hit(self, keys: Iterable[Hashable]) -> list[Step]:
        for key in keys:
            if found := self._replies.get(key):
                return found[-_CANDIDATES:]
        return []

    def _replies_before(self, before: Prefix) -> list[Step]:
        """By position; or, in a trimmed history, by the two messages before it."""
        if found := self.replies_at(before):
            return found
        if before.length < 2:
            return []
        ending = (before.message.keys, before.parent.message.keys)
        return [
            s
            for s in self._recent[-_CANDIDATES:]
            if (s.request.tip.message.keys, s.request.tip.parent.message.keys) == ending
        ]

    def _left_out(self, step: Step, turn: int, node: Prefix) -> Replay | None:
        """A reply that belongs between two user messages, and was never appended."""
        while node.length - 1 > step.outline.turns[turn]:
            node = node.parent
            for source in reversed(self.replies_at(node)):
                if _awaits(source, step):
                    return Replay(source, turn, node.length, [], False, True)
        return None

    def _find_failed(self, step: Step) -> Step | None:
        """The refused, broken or paused request that this one repeats, shortens or adds to."""
        tip = step.request.tip
        keys = [step.place, _prompt_key(tip)]
        keys += [
            self.place_of(tip.first(tip.length - back)) for back in (1, 2) if back < tip.length
        ]
        for key in keys:
            if (failed := self._unanswered.get(key)) and not failed.is_continued:
                # Many users open alike, so an opening is tied to a pause only if it comes next.
                is_opening = failed.stop_reason and failed.request.tip.length == 1
                if not is_opening or failed.index == step.index - 1:
                    return failed
        return None


def _text_keys(blocks: list[JSON], place: Place, before: Prefix) -> Iterator[Hashable]:
    for block in reversed(blocks):
        if block["type"] == "text":
            text = block["text"].strip()
            yield place, text
            yield _prompt_key(before), text
            yield text
    text = prose(blocks).strip()
    yield from ((place, text), text)


def _resembles(blocks: list[JSON], source: Step) -> bool:
    """Whether a turn quotes a reply, as `str(content)` does, abridges it or renumbers its calls."""
    assert source.reply
    if (calls := _calls(blocks)) and calls == _calls(source.reply.blocks):
        return True
    sent = prose(blocks).strip()
    said = [block.get("text") or block.get("content") for block in source.reply.blocks]
    return bool(sent) and any(
        isinstance(text, str) and text.strip() and (text.strip()[:40] in sent or sent[:40] in text)
        for text in said
    )


def _had_prompt_edited(source: Step, step: Step, blocks: list[JSON], before: Prefix) -> bool:
    """Whether a short reply is back word for word, behind what is left of its prompt."""
    if not (source.reply and _awaits(source, step) and (words := prose(blocks).strip())):
        return False
    then, now = source.request.tip.message, before.message
    if words != prose(source.reply.blocks).strip():
        return False
    shorter, longer = sorted((words_of(then), words_of(now)), key=len)
    is_abridged = len(shorter) >= 12 and (shorter in longer or shorter[:DISTINCTIVE] in longer)
    return is_abridged or not set(then.keys).isdisjoint(now.keys)


def _calls(blocks: list[JSON]) -> list[tuple[str, JSON]]:
    return [(block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"]


def _awaits(source: Step, step: Step) -> bool:
    return not source.is_continued and same_agent(source, step)
