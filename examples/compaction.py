"""The two compaction protocols, whose rules are opposite, and a fallback that needs neither."""

import anthropic
from summariser import summarise_old_turns

THRESHOLD_BETA, ON_DEMAND_BETA = "compact-2026-01-12", "compact-2026-09-04"


class Chat:
    def __init__(self, client, model="claude-sonnet-5-6"):
        self.client = client
        self.settings = {"model": model, "max_tokens": 4096}
        self.messages = []

    def say(self, text):
        self.messages.append({"role": "user", "content": text})
        reply = self.send()
        self.messages.append({"role": "assistant", "content": reply.to_dict()["content"]})
        return "".join(block.text for block in reply.content if block.type == "text")

    def send(self, **extra):
        return self.client.beta.messages.create(messages=self.messages, **self.settings, **extra)


class ThresholdChat(Chat):
    """The API compacts when it sees fit. **Append** its reply, and send the edit every time.

    Where the platform lacks the beta, the client summarises instead.
    """

    has_beta = True

    def send(self):
        if self.has_beta:
            try:
                edits = [{"type": "compact_20260112"}]
                return super().send(betas=[THRESHOLD_BETA], context_management={"edits": edits})
            except anthropic.BadRequestError as error:
                if THRESHOLD_BETA not in error.message:
                    raise
                self.has_beta = False
        self.messages = summarise_old_turns(self.client, self.messages)
        return super().send()


class OnDemandChat(Chat):
    """You ask for the summary. **Replace** the history with it, and send the beta every time."""

    def send(self, **extra):
        return super().send(betas=[ON_DEMAND_BETA], **extra)

    def compact(self):
        """Call it between turns. Returns whether there was a summary."""
        reply = self.send(extra_body={"compaction": {"type": "summarize"}})
        if reply.stop_reason != "compaction":
            return False  # A summary that failed is still a 200, with no content.
        self.messages = [{"role": "assistant", "content": reply.to_dict()["content"]}]
        return True
