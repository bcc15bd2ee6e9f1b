"""Reference material at the top, the live question at the end, and rules that outlive compaction.

What is known at the start goes in the system prompt, which is never summarised and stays cached.
A rule that comes up later cannot join it: a changed system prompt costs the cache and, on the
newest models, invalidates all thinking so far. So it is stated again after each compaction.
"""


class PinnedChat:
    def __init__(self, client, reference, model="claude-sonnet-5-6"):
        self.client = client
        self.model = model
        self.system = [{"type": "text", "text": reference, "cache_control": {"type": "ephemeral"}}]
        self.pins = []
        self.messages = []

    def pin(self, rule):
        """State a rule, and keep it in force for the whole conversation."""
        self.pins.append(rule)
        self.messages.append({"role": "user", "content": rule})

    def say(self, question):
        reply = self._send(question)
        if reply.stop_reason == "compaction":
            # The pause lets the rules in before the model answers from the summary alone.
            reply = self._send(*self.pins, question)
        return "".join(block.text for block in reply.content if block.type == "text")

    def _send(self, *texts):
        content = [{"type": "text", "text": text} for text in texts]
        self.messages.append({"role": "user", "content": content})
        edit = {"type": "compact_20260112", "pause_after_compaction": True}
        reply = self.client.beta.messages.create(
            model=self.model,
            max_tokens=4096,
            system=self.system,
            messages=self.messages,
            betas=["compact-2026-01-12"],
            context_management={"edits": [edit]},
        )
        self.messages.append({"role": "assistant", "content": reply.content})
        return reply
