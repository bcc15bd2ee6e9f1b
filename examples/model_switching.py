"""Switching models in mid-conversation.

Keep sending the thinking blocks. The API drops, unbilled, those that the new model cannot read,
and they count again after a switch back. What does change is the window, and the tokenizer.
"""

from token_budget import fit_to_budget

MAX_TOKENS = 4096


class SwitchingChat:
    def __init__(self, client, model):
        self.client = client
        self.model = model
        self.messages = []

    def switch_to(self, model):
        """Switch between turns, not in a tool loop, whose reasoning the new model may not read."""
        self.model = model

    def say(self, text):
        self.messages.append({"role": "user", "content": text})
        room = self.client.models.retrieve(self.model).max_input_tokens - MAX_TOKENS
        self.messages = fit_to_budget(self.client, self.messages, room, model=self.model)
        reply = self.client.messages.create(
            model=self.model, max_tokens=MAX_TOKENS, messages=self.messages
        )
        self.messages.append({"role": "assistant", "content": reply.to_dict()["content"]})
        return "".join(block.text for block in reply.content if block.type == "text")
